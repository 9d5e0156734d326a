// Frames a protocol in which each request is a line, and gets one line as its reply.
#include <weir/proxy.hh>

using namespace weir::proxy;

class Lines : public Framer {
  public:
    bool read(Direction, Slices &input, Slices &message) override {
        while (!input.empty()) {
            const std::string_view bytes = input.front();
            const size_t end = bytes.find('\n');
            if (end != std::string_view::npos) {
                message.take_from(input, end + 1);
                return true;
            }
            message.take_from(input, bytes.size());
        }
        return false;
    }

    /// Any server may answer a GET. All other lines of a client go to one server.
    bool is_independent(const Slices &request) override { return request.text(4) == "GET "; }
};

WEIR_FRAMER(Lines);
