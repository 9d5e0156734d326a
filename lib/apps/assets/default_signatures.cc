#include "apps/assets/signatures.hh"

namespace weir::apps::assets {

Signatures default_signatures() {
    constexpr std::string_view text =
#include "assets.sig.inc"
        ;
    return parse_signatures(text, "assets.sig");
}

} // namespace weir::apps::assets
