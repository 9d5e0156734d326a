#ifndef WEIR_INSPECTORELEMENT_HH
#define WEIR_INSPECTORELEMENT_HH
#include "eventelement.hh"
CLICK_DECLS

/// The base of filters that search a dispatcher's traffic for what a file of patterns or rules
/// describes. Click has no conditionals, so a graph that offers a choice between two such filters
/// declares both as OPTIONAL, and the one that gets no file is disabled.
class InspectorElement : public EventElement {
  public:
    void *cast(const char *name) override;
    /// Refuses a graph in which no inspector has a file. An override calls this first.
    int initialize(ErrorHandler *errh) override;

    bool is_filter() const override { return true; }
    bool is_enabled() const override { return !_path.empty(); }

  protected:
    /// Reads EVENT, the file's name under `keyword`, and OPTIONAL. Start the `Args` chain with it.
    Args &read_inspector(Args &args, const char *keyword);
    /// Whether it can read nested streams too. If not, it must name a dispatcher's `data` event.
    virtual bool reads_any_stream() const { return false; }
    const String &path() const { return _path; }
    void set_path(const std::string &path) { _path = path.c_str(); }
    /// Adds a handler that tells the file's name, and takes another.
    void add_path_handler(const char *name);

  private:
    std::string path_text() const { return _path.c_str(); }

    const char *_keyword = "";
    String _path;
    bool _optional = false;
};

CLICK_ENDDECLS
#endif
