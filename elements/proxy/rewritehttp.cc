#include <click/config.h>
#include "rewritehttp.hh"
#include "base/text_file.hh"
CLICK_DECLS

int RewriteHTTP::configure(Vector<String> &conf, ErrorHandler *errh) {
    using weir::host::FieldArg;
    using weir::host::TextArg;
    std::string prefixes;
    if (Args(conf, this, errh)
            .read_all_with("SET", FieldArg{true}, _rewrite.request.replaced)
            .read_all_with("ADD", FieldArg{true}, _rewrite.request.added)
            .read_all_with("REMOVE", FieldArg{false}, _rewrite.request.removed)
            .read_all_with("REPLY_SET", FieldArg{true}, _rewrite.reply.replaced)
            .read_all_with("REPLY_ADD", FieldArg{true}, _rewrite.reply.added)
            .read_all_with("REPLY_REMOVE", FieldArg{false}, _rewrite.reply.removed)
            .read("HOST", TextArg(), _rewrite.host)
            .read("PREFIX", TextArg(), prefixes)
            .complete() < 0)
        return -1;
    if (const std::vector<std::string> paths = weir::words_in(prefixes); paths.size() == 2)
        std::tie(_rewrite.old_prefix, _rewrite.new_prefix) = std::tie(paths[0], paths[1]);
    else if (!paths.empty())
        return errh->error("PREFIX takes the old and the new start of a path, as in /api/ /");
    return weir::host::guarded(errh, [&] { _rewrite.check(); });
}

StageElement::Node RewriteHTTP::make_node(weir::proxy::ProxyThread &) {
    return node_of<weir::proxy::RewriteStage>(_rewrite);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(RewriteHTTP)
