#include "io/capture/file_list.hh"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <map>
#include <stdexcept>

#include "io/capture/file_reader.hh"
#include "base/glob_match.hh"

namespace weir::io::capture {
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
    return in_natural_order(glob_matches(pattern));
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

bool is_glob(const std::string &name) {
    return name.find_first_of("*?[{") != std::string::npos && !ListedFile::find(name);
}

Paths expand_glob(const std::string &name) {
    if (!is_glob(name))
        return {name};
    Paths paths = match_glob(name);
    if (paths.empty())
        refuse(name, "no file matches");
    return paths;
}

/// The time of a file's first packet: `never` if it has no packet, and nothing if it is an empty
/// file among others. Faults after the file header are reported later, when the file is read.
std::optional<Time> first_time(const ListedFile &file, bool among_others) {
    constexpr size_t one_page = 4096;
    FileReader reader(file.path, one_page);
    if (!reader.read_header()) {
        if (among_others && reader.is_empty())
            return std::nullopt;
        throw std::runtime_error(
            reader.fault() +
            (among_others ? "; a pattern such as 'DIR/*.pcap' leaves it out" : ""));
    }
    Frame frame;
    while (!reader.next(frame))
        if (reader.refill() == ReadResult::ended)
            return never;
    return frame.time;
}

} // namespace

std::optional<ListedFile> ListedFile::find(const std::string &path) {
    struct stat status {};
    const bool is_stdin = path == standard_input;
    if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) != 0)
        return std::nullopt;
    ListedFile file{path, status.st_dev, status.st_ino, std::nullopt};
    if (S_ISREG(status.st_mode) && !is_stdin)
        file.size = status.st_size;
    return file;
}

bool names_something(const std::string &name) {
    return ListedFile::find(name) || !match_glob(name).empty();
}

bool is_capture(const std::string &path) {
    const std::optional<ListedFile> file = ListedFile::find(path);
    return file && file->size && FileReader(path).read_header();
}

std::vector<ListedFile> expand_names(const std::vector<std::string> &names) {
    std::vector<ListedFile> files;
    for (const std::string &name : names)
        for (const std::string &match : expand_glob(name))
            for (const std::string &path : expand_directory(match)) {
                std::optional<ListedFile> file = ListedFile::find(path);
                if (!file)
                    refuse(path, std::strerror(errno));
                files.push_back(std::move(*file));
            }
    return files;
}

bool would_expand_to(const std::string &name, const std::string &path) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const fs::path wanted = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
    const Paths folders = is_glob(name) ? match_glob(name) : Paths{name};
    const auto holds_it = [&](const std::string &folder) {
        return fs::equivalent(folder, wanted.parent_path(), ignored);
    };
    if (std::any_of(folders.begin(), folders.end(), holds_it))
        return wanted.filename().native().rfind('.', 0) != 0;
    return is_glob(name) && glob_would_match(name, path);
}

std::vector<ListedFile> check_and_sort(std::vector<ListedFile> &files) {
    std::vector<ListedFile> kept, empty;
    std::multimap<Time, ListedFile> by_time;
    for (const ListedFile &file : files) {
        if (!file.size) {
            kept.push_back(file);
        } else if (const std::optional<Time> time = first_time(file, files.size() > 1)) {
            kept.push_back(file);
            by_time.emplace(*time, file);
        } else {
            empty.push_back(file);
        }
    }
    if (kept.empty())
        refuse(empty.front().path, "it is empty, and so are the other files");
    if (by_time.size() == kept.size())
        std::transform(by_time.begin(), by_time.end(), kept.begin(),
                       [](auto &entry) { return std::move(entry.second); });
    files = std::move(kept);
    return empty;
}

} // namespace weir::io::capture
