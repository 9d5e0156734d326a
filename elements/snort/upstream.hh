#ifndef WEIR_UPSTREAM_HH
#define WEIR_UPSTREAM_HH
#include <click/element.hh>
#include <vector>
CLICK_DECLS

class FlowClassifier;

namespace weir::host {

/// What feeds a ToSnort: its classifier, and the sources that can be held back.
class Upstream {
  public:
    /// Throws unless one classifier or one AggregateIPFlows lies on every path to `element`, and no
    /// path is a cycle.
    void survey(Element &element);

    /// Null if an AggregateIPFlows numbers the flows.
    FlowClassifier *classifier() const;
    /// How many ToSnorts the packets may have been through since they were classified.
    unsigned depth() const { return _depth; }
    bool has_files() const { return !_files.empty(); }
    void pause();
    /// Leaves alone a source that something else has paused.
    void resume();

  private:
    Element *_classifier = nullptr;
    unsigned _depth = 0;
    std::vector<Element *> _files;
    std::vector<Element *> _paused;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
