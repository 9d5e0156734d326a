// Multipart bodies, and the parameters of their headers.
// Instruments: lib/proto/mime/multipart.cc
#include "proto/mime/multipart.hh"
#include "proto/mime/parameters.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

class Transcript final : public proto::MultipartReader::Handler {
  public:
    Transcript(std::string_view boundary, std::string_view body, size_t piece_size) {
        proto::MultipartReader reader(boundary);
        for (size_t at = 0; at < body.size(); at += piece_size)
            reader.read(body.substr(at, piece_size), *this);
        reader.finish(*this);
    }

    /// The content before the first boundary, and then each part's name and content.
    std::vector<std::string> entries{""};

  private:
    void on_content(std::string_view bytes) override {
        EXPECT_FALSE(bytes.empty());
        entries.back() += bytes;
    }
    void on_boundary() override { entries.emplace_back(); }
    void on_part_head(const proto::MultipartReader &part) override {
        entries.back() =
            proto::disposition_filename(part.header("content-disposition")).value_or("");
        entries.emplace_back();
    }
};

} // namespace

std::vector<std::string> seeds() {
    return {
        "\3\1b--b\r\nContent-Disposition: form-data;\r\n "
        "filename=\"a\\\"\"\r\n\r\nx\r\n--bb\r\n--b--",
        "\1\2-bx\n---b \nContent-Disposition: a; filename*=iso-8859-1''%e9\n\n---b\n\n\r\r\n---b-"};
}

void run(std::string_view input) {
    Tape tape(input);
    const size_t piece_size = tape.u8() + 1;
    // A header cannot give a boundary that has a line break.
    std::string_view boundary = tape.take(tape.u8());
    boundary = boundary.substr(0, boundary.find_first_of("\r\n"));
    const std::string_view body = tape.take(input.size());
    const Transcript whole(boundary, body, body.size());
    EXPECT_EQ(Transcript(boundary, body, piece_size).entries, whole.entries);
    if (whole.entries.size() == 1) {
        EXPECT_EQ(whole.entries.front(), body);
    }
}

} // namespace weir::fuzz
