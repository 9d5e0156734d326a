#ifndef WEIR_LOGELEMENT_HH
#define WEIR_LOGELEMENT_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "output/log_file.hh"
CLICK_DECLS

/// The base of actions that write lines to a file.
class LogElement : public EventElement {
  public:
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

    /// Reopens the file. An override calls this first.
    std::function<void()> reload() override;
    bool runs_last() const override { return true; }

    /// Refuses a file that the graph reads, or that holds a capture.
    static int check_output(const Element &writer, const String &path, ErrorHandler *errh);

  protected:
    /// Reads EVENT, FILENAME and APPEND. Start the `Args` chain with it.
    Args &read_log(Args &args);
    const String &filename() const { return _filename; }
    /// The log of the engine that `make_subscriber` is called for. Call it once.
    weir::Log &log(const weir::Options &options);

  private:
    std::string count() const;
    std::string lost() const { return std::to_string(_log.lost()); }

    String _filename = "-";
    bool _append = false;
    bool _append_given = false;
    weir::Log _log;
    weir::host::PerEngine<weir::Log> _shares;
};

CLICK_ENDDECLS
#endif
