// Keeps what is printed out of the files that a run reads.
#pragma once

#include <functional>
#include <string>

#include "base/file.hh"

namespace weir::output {

/// Throws `std::runtime_error` if standard output or error is a file for whose path `is_input` holds.
/// So that the refusal does not go into an input either, standard error then leads elsewhere.
void check_standard_streams(const std::function<bool(const std::string &path)> &is_input);

/// Like `check_standard_streams`, but it throws only if standard error is an input. It is for a
/// caller that is about to print.
void check_standard_error(const std::function<bool(const std::string &path)> &is_input);

/// If standard error is a file that is not empty, holds messages back until it is known whether
/// that file is one of the run's inputs.
class HeldMessages {
  public:
    HeldMessages();

    /// Calls `check_standard_streams`, and then prints the messages.
    void release(const std::function<bool(const std::string &path)> &is_input);

  private:
    File _messages;
    File _standard_error;
};

} // namespace weir::output
