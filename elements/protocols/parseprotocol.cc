#include <click/config.h>
#include "parseprotocol.hh"
#include <fmt/format.h>
#include "base/text_file.hh"
CLICK_DECLS

int ParseProtocol::configure(Vector<String> &conf, ErrorHandler *errh) {
    const std::string path = weir::host::to_std(name());
    String given = weir::host::to_click(path.substr(path.rfind('/') + 1));
    Args args(conf, this, errh);
    if (read_parser(args).read_p("PROTOCOL", WordArg(), given).complete() < 0)
        return -1;
    const std::string wanted = weir::lower_case(weir::host::to_std(given));
    if (wanted == "any")
        return 0;
    const std::vector<std::string> known = branches();
    if (std::find(known.begin(), known.end(), wanted) == known.end())
        return errh->error("there is no protocol '%s'; give 'any' or one of these as PROTOCOL: %s",
                           given.c_str(), fmt::to_string(fmt::join(known, ", ")).c_str());
    _protocol = weir::find_protocol(wanted);
    return 0;
}

std::string ParseProtocol::limited() const {
    uint64_t sum = 0;
    _counters.for_each([&](const weir::ParserCounters &share) { sum += share.limited(); });
    return std::to_string(sum);
}

std::string ParseProtocol::reference() const {
    std::string text;
    for (const weir::Protocol *protocol : protocols())
        text += (text.empty() ? "" : "\n") + protocol->reference();
    return text;
}

void ParseProtocol::add_handlers() {
    ParserElement::add_handlers();
    weir::host::add_report<&ParseProtocol::limited>(*this, "limited");
    weir::host::add_report<&ParseProtocol::reference>(*this, "reference");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ParseProtocol)
