#ifndef WEIR_LOGELEMENT_HH
#define WEIR_LOGELEMENT_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "output.hh"
CLICK_DECLS

/// The base of actions that write records to a file.
class LogElement : public EventElement {
  public:
    void *cast(const char *name) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override { _output.close(stage); }
    void add_handlers() override;

    /// Reopens the file. An override calls this first.
    std::function<void()> reload() override;
    bool runs_last() const override { return true; }

  protected:
    /// Reads EVENT, FILENAME and APPEND. Start the `Args` chain with it.
    Args &read_log(Args &args);
    const String &filename() const { return _filename; }
    const weir::host::Output &output() const { return _output; }
    /// See `Log::add_header`. Call it only while no engine runs.
    void add_header(std::string_view bytes) { _output.log().add_header(bytes); }
    /// For records that no engine writes. Use it only while no engine runs.
    weir::output::Log &own_log() { return _output.log(); }
    virtual const weir::output::FileKind &file_kind() const { return weir::output::log_kind; }
    /// A log for the engine that `make_subscriber` is called for.
    weir::output::Log &log(const weir::Options &options);
    /// For `inherit`: takes the logs that the subscribers of `old` write to.
    void take_logs(LogElement &old);
    /// Called when the log has moved to another file, before any record goes there.
    virtual void begin_file() {}

  private:
    void redirect_logs();
    void move_to(const std::string &name);
    std::string file_name() const { return _filename.c_str(); }
    bool appends() const;
    std::string count() const;
    std::string lost() const { return std::to_string(_output.lost()); }

    String _filename = "-";
    bool _append = false;
    bool _append_given = false;
    weir::host::Output _output{*this};
    /// An engine has several if a BlockLog writes through this element.
    struct Share {
        weir::output::Log log;
        uint32_t engine = 0;
    };
    weir::host::PerEngine<Share> _shares;
};

CLICK_ENDDECLS
#endif
