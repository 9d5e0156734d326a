#ifndef WEIR_LIVEFEED_HH
#define WEIR_LIVEFEED_HH
#include <click/timer.hh>
#include <atomic>
#include "io/live/ring.hh"
#include "../base/sourceelement.hh"
CLICK_DECLS

namespace weir::host {

/// A source's packets from a network interface. The source hands its callbacks on to this.
class LiveFeed {
  public:
    /// The options that suit the graph around `source`.
    static io::live::RingOptions defaults_for(const SourceElement &source);

    /// Throws `std::runtime_error` if the interface is missing, or cannot be opened.
    LiveFeed(SourceElement &source, std::string interface, io::live::RingOptions options);
    /// Call it from `cleanup`.
    void close(bool has_run);

    /// The source calls `push_some` from its tasks, and `watch_interface` from its timer.
    bool push_some();
    /// Call it in place of `push_some` while the source is inactive. Packets then do not wake the
    /// calling thread until its next `push_some`. Returns false.
    bool pause();
    void watch_interface();
    bool is_behind() const;

    struct Totals : io::live::Losses {
        uint64_t packets = 0;
        uint64_t bytes = 0;
    };
    /// Call it only while the engines are paused.
    Totals totals();
    bool is_up() const { return _up; }

  private:
    struct alignas(64) Lane {
        std::shared_ptr<io::live::Ring> ring;
        std::shared_ptr<io::live::Ring> successor; ///< on a new interface of the same name
        bool watched = false;
        Totals totals; ///< with the drops of earlier rings
    };

    void open(const NetworkInterface &interface);
    void change_rings(unsigned index);
    void set_watched(unsigned index, bool watched);
    void announce();
    void report(bool up);
    void print_state() const;
    void note_losses();

    SourceElement &_source;
    std::string _name;
    io::live::RingOptions _options;
    std::vector<Lane> _lanes;
    int _index = 0; ///< of the interface that the newest rings are on
    std::atomic<bool> _up{true};
    uint64_t _watches = 0;   ///< calls of `watch_interface`
    uint64_t _next_note = 0; ///< the value of `_watches` from which losses may be printed again
    uint64_t _noted_drops = 0;
    Timer _timer;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
