#include "output/streams/stream_directory.hh"

#include <climits>
#include <filesystem>

#include <fcntl.h>
#include <fnmatch.h>

#include "output/json_writer.hh"
#include "output/sink/folders.hh"
#include "output/sink/shutdown.hh"

namespace weir::output {
namespace {

constexpr size_t max_unlisted_holes = 128 << 10; // bytes

std::string end_name(const FlowKey &key, uint8_t end) {
    const Address &address = key.address[end];
    if (key.ip_version == 4)
        return fmt::format(FMT_COMPILE("{:03}.{:03}.{:03}.{:03}.{:05}"), address[0], address[1],
                           address[2], address[3], key.port[end]);
    Line text;
    text.add_address(address, key.ip_version);
    return fmt::format(FMT_COMPILE("{}.{:05}"), text.text(), key.port[end]);
}

std::string tuple_name(const FlowKey &key, uint8_t sender) {
    std::string name = end_name(key, sender) + "-" + end_name(key, !sender);
    if (key.vlan[0] != 0)
        name += fmt::format("--{}", key.vlan[0]);
    return name;
}

std::string numbered(const std::string &name, uint32_t number) {
    return number == 0 ? name : fmt::format("{}c{}", name, number);
}

} // namespace

StreamDirectory::StreamDirectory(std::string path) : _path(std::move(path)) {
    check_folder_is_writable(_path);
}

StreamDirectory::Counts StreamDirectory::counts() const {
    const std::lock_guard lock(_mutex);
    return _counts;
}

void StreamDirectory::start() {
    const std::lock_guard lock(_mutex);
    start_locked();
}

void StreamDirectory::start_locked() {
    if (!_directory)
        _directory = open_private_folder(_path);
}

bool StreamDirectory::holds_streams() const {
    const char *pattern = "*.[0-9][0-9][0-9][0-9][0-9]-*.[0-9][0-9][0-9][0-9][0-9]*";
    std::error_code unreadable;
    for (const auto &entry : std::filesystem::directory_iterator(_path, unreadable))
        if (fnmatch(pattern, entry.path().filename().c_str(), 0) == 0)
            return true;
    return false;
}

// The existing files show which numbers are taken. Doubling the step and then halving it finds the
// first free number after n taken ones in 2 log n look-ups. For a tuple that is often reused, the
// hint brings that down to three.
uint32_t StreamDirectory::free_number(const FlowKey &key) {
    const std::string names[] = {tuple_name(key, 0), tuple_name(key, 1)};
    const auto is_taken = [&](uint32_t number) {
        return std::any_of(std::begin(names), std::end(names), [&](const std::string &name) {
            struct stat status;
            return fstatat(_directory.get(), numbered(name, number).c_str(), &status,
                           AT_SYMLINK_NOFOLLOW) == 0;
        });
    };
    if (!is_taken(0))
        return 0;

    const uint64_t hash = std::hash<std::string>()(names[0]);
    Hint &hint = _hints[hash % _hints.size()];
    uint32_t taken = hint.tuple_hash == hash ? hint.number : 0;
    uint32_t step = 1;
    for (; is_taken(taken + step); step *= 2)
        taken += step;
    for (step /= 2; step != 0; step /= 2)
        if (is_taken(taken + step))
            taken += step;
    hint = {hash, taken + 1};
    return hint.number;
}

StreamDirectory::File StreamDirectory::create(const FlowKey &key, uint8_t sender,
                                              std::optional<uint32_t> &number) {
    const std::lock_guard lock(_mutex);
    start_locked();
    for (;; number.reset()) { // again only if another process took the name meanwhile
        if (!number)
            number = free_number(key);
        std::string name = numbered(tuple_name(key, sender), *number);
        weir::File file(openat(_directory.get(), name.c_str(),
                               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, private_file_mode));
        if (file) {
            ++_counts.files;
            return {std::move(name), std::move(file)};
        }
        if (errno != EEXIST)
            throw file_error("create", path_of(name));
    }
}

// A file that was moved away during a live run is made again, with its offsets still true.
StreamDirectory::File StreamDirectory::reopen(const FlowKey &key, uint8_t sender,
                                              uint32_t number) const {
    std::string name = numbered(tuple_name(key, sender), number);
    weir::File file(openat(_directory.get(), name.c_str(),
                           O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                           private_file_mode));
    if (!file)
        throw file_error("write to", path_of(name));
    return {std::move(name), std::move(file)};
}

void StreamDirectory::write(const File &file, uint64_t offset, iovec *pieces, size_t count) {
    for (iovec *const end = pieces + count; pieces != end;) {
        ssize_t written = pwritev(file.descriptor.get(), pieces,
                                  std::min<ptrdiff_t>(end - pieces, IOV_MAX), offset);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            throw file_error("write to", path_of(file.name));
        offset += written;
        {
            const std::lock_guard lock(_mutex);
            _counts.bytes += written;
        }
        for (; pieces != end && static_cast<size_t>(written) >= pieces->iov_len; ++pieces)
            written -= pieces->iov_len;
        if (written != 0)
            *pieces = {static_cast<char *>(pieces->iov_base) + written, pieces->iov_len - written};
    }
}

void StreamDirectory::empty(const File &file, uint64_t size) {
    if (ftruncate(file.descriptor.get(), 0) != 0)
        throw file_error("write to", path_of(file.name));
    const std::lock_guard lock(_mutex);
    _counts.bytes -= size;
}

void StreamDirectory::list_hole(const std::string &file_name, uint64_t offset, uint64_t length) {
    Line line;
    JsonWriter json(line);
    json.begin_record();
    json.text("file", file_name);
    json.number("offset", offset);
    json.number("length", length);
    json.end_record();
    const std::lock_guard lock(_mutex);
    _holes.add({"hole", 0, line.text()});
    ++_counts.holes;
    if (_holes.memory() >= max_unlisted_holes)
        flush_locked();
}

void StreamDirectory::reopen_hole_list() {
    const std::lock_guard lock(_mutex);
    if (_hole_list)
        _hole_list->reopen();
}

void StreamDirectory::flush() {
    const std::lock_guard lock(_mutex);
    // A graph that is only checked, and never run, also gets a final flush. That must not create
    // the directory.
    if (!FinalFlush::is_active())
        start_locked();
    flush_locked();
}

// The list is appended to, since the files of earlier runs stay too.
void StreamDirectory::flush_locked() {
    const RecordBatch holes = std::exchange(_holes, {});
    Records rest(holes);
    try {
        if (!rest.empty() && !_hole_list) {
            FileSink list(OutputFile(path_of(hole_list_name), log_kind, /*append=*/true, {}));
            list.start();
            _hole_list.emplace(std::move(list));
        }
        while (!rest.empty())
            rest = rest.after(_hole_list->write(rest));
    } catch (const std::system_error &) {
        // Keep the unlisted holes. A live run continues after the error, and lists them once the
        // disk has room.
        for (size_t i = 0; i < rest.size() && _holes.memory() < max_unlisted_holes; ++i)
            _holes.add(rest[i]);
        throw;
    }
}

} // namespace weir::output
