// Files of asset signatures. The regular expressions in them are PCRE2's to parse.
// Instruments: lib/apps/assets/signatures.cc lib/apps/assets/fingerprint.cc lib/apps/assets/regex.cc
// Instruments: lib/base/text_file.cc
#include "apps/assets/signatures.hh"
#include "support.hh"

namespace weir::fuzz {

using namespace apps;

std::vector<std::string> seeds() {
    return {
        "server tcp service=http product=$1 version=\"v $2\" /^Server: (\\w+)(?:\\/(\\d))?/ism\n"
        "# A comment\r\nclient udp service=dns os=$1 /(.)\\x00/s\r\n",
        "syn ttl=64 df=1 window=mss*4 mss=1460 scale=7 options=mss,sack,ts,nop,ws os=Linux\n",
        "\xef\xbb\xbfsynack window=4128 os=\"Cisco IOS\"\nMAC 00:0C:29 vendor=VMware"};
}

void run(std::string_view input) {
    static assets::Matcher matcher;
    const std::optional<assets::Signatures> parsed =
        unless_refused(assets::parse_signatures, input);
    if (!parsed)
        return;
    for (const assets::Signatures::Software &signatures : parsed->tcp) {
        for (const assets::SoftwareSignature &signature : signatures) {
            uint32_t from = 0;
            if (matcher.search(signature.regex, "Server: weir/1\r\n", from, true) ==
                assets::Matcher::Outcome::match)
                signature.labels_from(matcher);
        }
    }
}

} // namespace weir::fuzz
