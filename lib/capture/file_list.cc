#include "capture/file_list.hh"

#include <glob.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <map>
#include <stdexcept>

#include "capture/file_reader.hh"

namespace weir::capture {
namespace {

using Paths = std::vector<std::string>;

[[noreturn]] void refuse(const std::string &name, const std::string &reason) {
    throw std::runtime_error(name + ": " + reason);
}

/// Puts x.pcap9 before x.pcap10, which decides between files that start at the same time.
Paths in_natural_order(Paths paths) {
    std::sort(paths.begin(), paths.end(), [](const std::string &a, const std::string &b) {
        return strverscmp(a.c_str(), b.c_str()) < 0;
    });
    return paths;
}

Paths match_glob(const std::string &pattern) {
    glob_t found{};
    Paths paths;
    if (glob(pattern.c_str(), GLOB_NOSORT | GLOB_BRACE, nullptr, &found) == 0)
        paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return in_natural_order(std::move(paths));
}

Paths list_directory(const std::string &directory) {
    std::error_code error;
    std::filesystem::directory_iterator entries(directory, error);
    if (error)
        refuse(directory, error.message());
    Paths paths;
    for (const auto &entry : entries) {
        // A broken link stays in the list, to be reported as missing.
        const bool wanted = entry.is_regular_file(error) || error;
        if (wanted && entry.path().filename().native().front() != '.')
            paths.push_back(entry.path());
    }
    if (paths.empty())
        refuse(directory, "the directory holds no files");
    return in_natural_order(std::move(paths));
}

Paths expand_directory(const std::string &path) {
    std::error_code ignored;
    if (path != standard_input && std::filesystem::is_directory(path, ignored))
        return list_directory(path);
    return {path};
}

Paths expand_glob(const std::string &name) {
    if (name.find_first_of("*?[{") == std::string::npos || File::find(name))
        return {name};
    Paths paths = match_glob(name);
    if (paths.empty())
        refuse(name, "no file matches");
    return paths;
}

/// `never` if there is no packet. Faults behind the header are left for the run to report.
Time first_time(const File &file, bool among_others) {
    constexpr size_t one_page = 4096;
    FileReader reader(file.path, one_page);
    if (!reader.read_header())
        throw std::runtime_error(
            reader.fault() +
            (among_others ? "; a pattern such as 'DIR/*.pcap' leaves it out" : ""));
    Frame frame;
    while (!reader.next(frame))
        if (reader.refill() == Supply::ended)
            return never;
    return frame.time;
}

} // namespace

std::optional<File> File::find(const std::string &path) {
    struct stat status {};
    const bool is_stdin = path == standard_input;
    if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) != 0)
        return std::nullopt;
    File file{path, status.st_dev, status.st_ino, std::nullopt};
    if (S_ISREG(status.st_mode) && !is_stdin)
        file.size = status.st_size;
    return file;
}

bool names_something(const std::string &name) {
    return File::find(name) || !match_glob(name).empty();
}

bool is_capture(const std::string &path) {
    const std::optional<File> file = File::find(path);
    return file && file->size && FileReader(path).read_header();
}

std::vector<File> expand_names(const std::vector<std::string> &names) {
    std::vector<File> files;
    for (const std::string &name : names)
        for (const std::string &match : expand_glob(name))
            for (const std::string &path : expand_directory(match)) {
                std::optional<File> file = File::find(path);
                if (!file)
                    refuse(path, std::strerror(errno));
                files.push_back(std::move(*file));
            }
    return files;
}

void check_and_sort(std::vector<File> &files) {
    std::multimap<Time, File> by_time;
    for (const File &file : files)
        if (file.size)
            by_time.emplace(first_time(file, files.size() > 1), file);
    if (by_time.size() == files.size())
        std::transform(by_time.begin(), by_time.end(), files.begin(),
                       [](auto &entry) { return std::move(entry.second); });
}

} // namespace weir::capture
