// The encoded parts of mail, which `file_data` reads.
// Instruments: lib/proto/mime/attachment_reader.cc
#include "proto/mime/attachment_reader.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

using namespace proto;

/// What is decoded, and where in that each part begins or ends.
using Reading = std::pair<std::vector<uint8_t>, std::vector<size_t>>;

Reading read_in_pieces(std::string_view mail, size_t size) {
    proto::AttachmentReader reader;
    Reading reading;
    auto &[decoded, edges] = reading;
    for (Bytes rest{reinterpret_cast<const uint8_t *>(mail.data()), mail.size()}; !rest.empty();) {
        const bool was_in_part = reader.in_part();
        rest = rest.after(reader.read(rest.first(size), decoded));
        if (reader.in_part() != was_in_part)
            edges.push_back(decoded.size());
    }
    return reading;
}

} // namespace

std::vector<std::string> seeds() {
    return {"\3Content-Transfer-Encoding: base64\r\n\r\naGVsbG8=\r\n--part\r\n",
            "\1Content-Transfer-Encoding: Quoted-Printable\r\n\r\na=3Db=\r\nc=x\r\n.\r\n"};
}

void run(std::string_view input) {
    Tape tape(input);
    const size_t size = tape.u8() + 1;
    const std::string_view mail = tape.take(input.size());
    const Reading whole = read_in_pieces(mail, mail.size());
    EXPECT_LE(whole.first.size(), mail.size());
    EXPECT_EQ(read_in_pieces(mail, size), whole);
}

} // namespace weir::fuzz
