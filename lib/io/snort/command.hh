// The user's command for Snort, and the options that the graph adds to it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace weir::io::snort {

/// Splits at blanks. Single or double quotes keep a word together, and nothing else is special.
/// Throws if a quote is not closed.
std::vector<std::string> split_command(std::string_view text);

/// Runs the program with `-V`, and returns 2 or 3. Throws if it is neither.
unsigned snort_version(const std::vector<std::string> &command);

/// The folder of the dpdkring module for that version of Snort. Throws if it is not installed.
std::string find_daq_folder(unsigned version);

class Command {
  public:
    /// What the graph needs of its Snorts.
    struct Needs {
        std::string daq_folder;
        std::string socket;
        std::string log_folder; ///< unless the command names one
        std::string scratch_folder;
        unsigned snorts = 1;
        bool is_inline = false;
        bool reports_alerts = false;
        bool is_live = false; ///< packets do not wait for a Snort
    };

    /// Throws for an option that would take Snort away from the graph.
    Command(const std::vector<std::string> &words, unsigned version);

    unsigned version() const { return _version; }
    /// The packet threads that the command asks Snort 3 for.
    std::optional<unsigned> threads() const { return _threads; }
    /// Snort 3 has a thread for each of the graph's places, and Snort 2.9 a process.
    unsigned processes(const Needs &needs) const { return _version == 3 ? 1 : needs.snorts; }
    /// Where a process writes its own logs. Processes count from 1.
    std::string log_folder(const Needs &needs, unsigned process) const;
    std::vector<std::string> for_process(const Needs &needs, unsigned process) const;
    /// The command that only tests the configuration.
    std::vector<std::string> for_test(const Needs &needs) const;

  private:
    bool extends_config(const Needs &needs) const;
    void add_config(const Needs &needs, std::vector<std::string> &words) const;
    void add_snort2_options(const Needs &needs, std::vector<std::string> &words) const;
    void add_snort3_options(const Needs &needs, std::vector<std::string> &words) const;

    unsigned _version;
    std::vector<std::string> _words; ///< without the options below
    std::optional<std::string> _log_folder;
    std::optional<std::string> _config; ///< of Snort 2.9
    std::optional<unsigned> _threads;
    std::vector<std::string> _alert_modes;
    bool _has_snap_length = false;
};

} // namespace weir::io::snort
