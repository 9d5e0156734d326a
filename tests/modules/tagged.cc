// Frames messages of the form `ID text;`. The semicolon is not part of a message.
#include <weir/proxy.hh>

using namespace weir::proxy;

class Tagged : public Framer {
  public:
    bool read(Direction, Slices &input, Slices &message) override {
        const size_t end = input.text().find(';');
        if (end == std::string::npos)
            return false;
        message.take_from(input, end);
        input.drop(1);
        if (message.text() == "throw an int")
            throw 1;
        return true;
    }
    void write(Direction, Slices &message, Slices &output) override {
        output.take_from(message);
        output.append(";");
    }
    std::optional<uint64_t> id_of(const Slices &message) override {
        return std::stoull(message.text());
    }
};

WEIR_FRAMER(Tagged);
