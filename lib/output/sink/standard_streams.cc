#include "output/sink/standard_streams.hh"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <stdexcept>

#include "output/sink/output_file.hh"

namespace weir::output {
namespace {

/// A terminal or a socket may well carry both the input and the output.
bool is_file_or_pipe(int descriptor) {
    struct stat status {};
    return fstat(descriptor, &status) == 0 && (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode));
}

} // namespace

void check_standard_streams(const std::function<bool(const std::string &path)> &is_input) {
    const bool output = is_file_or_pipe(STDOUT_FILENO) && is_input("/dev/stdout");
    const bool error = is_file_or_pipe(STDERR_FILENO) && is_input("/dev/stderr");
    if (!output && !error)
        return;
    if (error) {
        const File nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
        dup2(output ? nowhere.get() : STDOUT_FILENO, STDERR_FILENO);
    }
    throw std::runtime_error(std::string(output ? "standard output" : "standard error") +
                             " is an input; redirect it to another file");
}

void check_standard_error(const std::function<bool(const std::string &path)> &is_input) {
    if (is_file_or_pipe(STDERR_FILENO) && is_input("/dev/stderr"))
        check_standard_streams(is_input);
}

HeldMessages::HeldMessages() {
    struct stat status {};
    if (fstat(STDERR_FILENO, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return;
    _messages = File(memfd_create("messages", MFD_CLOEXEC));
    if (_messages)
        _standard_error = File(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
    if (_standard_error)
        dup2(_messages.get(), STDERR_FILENO);
}

void HeldMessages::release(const std::function<bool(const std::string &path)> &is_input) {
    if (_standard_error)
        dup2(_standard_error.get(), STDERR_FILENO);
    check_standard_streams(is_input);
    if (!_standard_error)
        return;
    std::array<char, 4096> block;
    lseek(_messages.get(), 0, SEEK_SET);
    for (ssize_t size; (size = read(_messages.get(), block.data(), block.size())) > 0;)
        write_fully(_standard_error, {block.data(), static_cast<size_t>(size)});
}

} // namespace weir::output
