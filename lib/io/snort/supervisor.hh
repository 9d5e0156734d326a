// Starts the graph's own Snorts, reads what they print, and starts them again when they die.
#pragma once

#include <filesystem>
#include <memory>

#include "io/snort/alert.hh"
#include "io/snort/child.hh"
#include "io/snort/command.hh"
#include "io/snort/link_types.hh"

namespace weir::io::snort {

/// A folder that only this user can enter, for the socket, Snort's `logs` and its `config`.
class PrivateFolder {
  public:
    PrivateFolder();
    PrivateFolder(const PrivateFolder &) = delete;
    PrivateFolder &operator=(const PrivateFolder &) = delete;
    /// Removes it, unless it `holds_logs`.
    ~PrivateFolder();

    const std::filesystem::path &path() const { return _path; }
    bool holds_logs() const;

  private:
    std::filesystem::path _path;
};

class Supervisor {
  public:
    /// A Snort that has lost its place in the link is killed if it is not back within this time.
    static constexpr Time absence_limit = 10 * second;
    /// So many deaths in a row with no verdict between them end the run.
    static constexpr unsigned max_fruitless_deaths = 10;
    /// At the end, a Snort has this long to flush its streams.
    static constexpr Time exit_time = 60 * second;

    /// How long `require_good_config` waits.
    static constexpr Time test_time = 600 * second;

    class Listener {
      public:
        virtual void alert(Alert alert) = 0;
        /// A line that Snort has printed, or one about a Snort.
        virtual void print(const std::string &line) = 0;
        /// A Snort cannot be made to run.
        virtual void fail(const std::string &reason) = 0;

      protected:
        ~Listener() = default;
    };

    /// Starts nothing yet.
    Supervisor(Command command, Command::Needs needs, Listener &listener);

    /// Readable when `serve` has work.
    int descriptor() const { return _poller.descriptor(); }
    /// Starts the Snorts that should run and do not. `verdicts` counts those of all Snorts so far,
    /// and `is_waiting` says that packets are waiting for one.
    void serve(const std::vector<Peer> &attached, uint64_t verdicts, bool is_waiting);
    void read_alerts();
    /// Tests the configuration, and then sends SIGHUP. Snort 2.9 would die of a bad one.
    void reload();
    /// Waits for such a test, and throws if it fails.
    void require_good_config();
    /// Call it once the link is closed. It returns when every Snort has ended.
    void stop();

    uint64_t restarts() const { return _restarts; }

  private:
    struct Process {
        std::unique_ptr<Child> child;
        Time start_time = 0;   ///< when it started or, without a child, when it is to
        Time absent_since = 0; ///< 0 while all of its threads are attached
        bool has_attached = false;
        bool has_ever_attached = false; ///< in any of its lives
        unsigned short_lives = 0;       ///< in a row
    };

    void start(Process &process);
    void read(Process &process);
    void read_output(Process &process);
    void watch(Process &process, const std::vector<Peer> &attached);
    void bury(Process &process, int status, bool is_fruitless);
    std::optional<int> read_test();
    void follow_test();
    void give_up(const std::string &reason);
    unsigned number_of(const Process &process) const { return &process - _processes.data() + 1; }
    std::string name_of(const Process &process) const;

    Command _command;
    Command::Needs _needs;
    Listener &_listener;
    Poller _poller;
    File _ticks = start_ticks(50 * millisecond);
    std::vector<Process> _processes;
    std::unique_ptr<Child> _test; ///< of the configuration, before a reload
    uint64_t _restarts = 0;
    uint64_t _verdicts_at_last_death = 0;
    unsigned _fruitless_deaths = 0;
    bool _has_given_up = false;
};

} // namespace weir::io::snort
