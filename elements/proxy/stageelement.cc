#include <click/config.h>
#include "stageelement.hh"
#include <cstring>
#include <map>
#include <set>
CLICK_DECLS

void *StageElement::cast(const char *name) {
    return std::strcmp(name, "StageElement") == 0 ? this : ProxyElement::cast(name);
}

namespace weir::host {
namespace {

using Traffic = StageElement::Traffic;

class PipelineBuilder {
  public:
    PipelineBuilder(proxy::Pipeline &pipeline, proxy::ProxyThread &thread)
        : _pipeline(pipeline), _thread(thread) {}

    proxy::Node &add(Element &element, Traffic traffic) {
        StageElement &stage = checked(element, traffic);
        if (!_path.insert(&element).second)
            refuse(element, "is in a loop; replies go back by themselves");
        proxy::Node *&node = _nodes[{&element, traffic}];
        if (!node && stage.is_unused()) {
            node = &add(*element.output(0).element(), traffic);
        } else if (!node) {
            node = &_pipeline.nodes.emplace_back(stage.make_node(_thread));
            for (int port = 0; port < element.noutputs(); ++port)
                node->outputs.push_back(
                    &add(*element.output(port).element(), stage.gives(traffic)));
            relays |= element.noutputs() == 0 && traffic == Traffic::stream;
        }
        _path.erase(&element);
        return *node;
    }

    bool relays = false;

  private:
    [[noreturn]] static void refuse(const Element &element, const std::string &reason) {
        throw std::runtime_error("'" + to_std(element.declaration()) + "' " + reason);
    }

    static StageElement &checked(Element &element, Traffic traffic) {
        auto *stage = static_cast<StageElement *>(element.cast("StageElement"));
        if (element.cast("TerminateTLS"))
            refuse(element, "must come right after FromClients");
        if (!stage)
            refuse(element, "takes packets, and none travel behind FromClients; use InspectStream");
        if (!stage->takes(traffic))
            refuse(element, stage->takes(Traffic::stream) ? "cannot follow this framer"
                            : stage->takes(Traffic::http) ? "needs a FrameHTTP before it"
                                                          : "needs a FrameRPC before it");
        return *stage;
    }

    proxy::Pipeline &_pipeline;
    proxy::ProxyThread &_thread;
    std::map<std::pair<const Element *, Traffic>, proxy::Node *> _nodes;
    std::set<const Element *> _path;
};

} // namespace

bool build_pipeline(Element &first, proxy::Pipeline &pipeline, proxy::ProxyThread &thread) {
    PipelineBuilder builder(pipeline, thread);
    builder.add(first, Traffic::stream);
    return builder.relays;
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirStageElement)
