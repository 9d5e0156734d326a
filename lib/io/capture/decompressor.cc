#include "io/capture/decompressor.hh"

#include <archive.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <system_error>

#include "base/process/threads.hh"

namespace weir::io::capture {
namespace {

constexpr size_t input_size = 64 << 10;

/// Each format is enabled by name, since the call that enables all of them also enables external
/// programs.
void enable_formats(archive *reader) {
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_zstd(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_lzma(reader);
    archive_read_support_filter_lzip(reader);
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_lz4(reader);
    archive_read_support_filter_compress(reader);
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
}

std::string describe_damage(const char *detail) {
    return fmt::format("the compressed data is cut short or damaged{}",
                       detail ? fmt::format(" ({})", detail) : "");
}

} // namespace

Decompressor::Decompressor(int source, Bytes start)
    : _source(source), _input(start.begin(), start.end()), _unsupplied(start.size) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        throw std::system_error(errno, std::generic_category());
    _reading_end = weir::File(ends[0]);
    _writing_end = weir::File(ends[1]);
    _input.resize(std::max(start.size, input_size));
    const SignalShield shield;
    _thread = std::thread(&Decompressor::run, this);
}

Decompressor::~Decompressor() {
    shutdown(descriptor(), SHUT_RDWR);
    _thread.join();
}

std::string Decompressor::fault() const {
    const std::lock_guard lock(_mutex);
    return _fault;
}

void Decompressor::run() {
    const std::unique_ptr<archive, int (*)(archive *)> reader(archive_read_new(),
                                                              archive_read_free);
    std::string fault = copy_data(reader.get());
    const std::lock_guard lock(_mutex);
    _fault = std::move(fault);
    shutdown(_writing_end.get(), SHUT_WR);
}

/// Returns the fault, if there is one.
std::string Decompressor::copy_data(archive *reader) {
    const auto on_read = [](archive *asking, void *self, const void **data) {
        return static_cast<Decompressor *>(self)->read_compressed(asking, data);
    };
    enable_formats(reader);
    archive_entry *entry = nullptr;
    int status = archive_read_open(reader, this, nullptr, on_read, nullptr);
    if (status == ARCHIVE_OK)
        status = archive_read_next_header(reader, &entry);
    const bool is_gzip =
        archive_filter_count(reader) == 2 && archive_filter_code(reader, 0) == ARCHIVE_FILTER_GZIP;

    uint32_t crc = 0, total = 0;
    while (status == ARCHIVE_OK) {
        const void *block = nullptr;
        size_t size = 0;
        la_int64_t offset = 0;
        status = archive_read_data_block(reader, &block, &size, &offset);
        const Bytes data{static_cast<const uint8_t *>(block), status == ARCHIVE_OK ? size : 0};
        if (!deliver(data))
            return std::strerror(errno);
        if (is_gzip && !data.empty())
            crc = crc32_z(crc, data.data, data.size);
        total += data.size;
    }
    if (status != ARCHIVE_EOF)
        return describe_damage(archive_error_string(reader));
    return is_gzip && fails_gzip_check(crc, total) ? describe_damage("wrong CRC") : "";
}

/// libarchive does not check the CRC in gzip's trailer, so this does. The CRC covers all of the
/// data only if the trailer's size matches, which it does unless several files were concatenated.
bool Decompressor::fails_gzip_check(uint32_t crc, uint32_t size) const {
    const Bytes trailer{_last.data(), _last.size()};
    return trailer.load<uint32_t>(4) == size && trailer.load<uint32_t>(0) != crc;
}

ssize_t Decompressor::read_compressed(archive *reader, const void **data) {
    auto count = static_cast<ssize_t>(std::exchange(_unsupplied, 0));
    while (count <= 0) {
        pollfd requests[] = {{_source, POLLIN, 0}, {_writing_end.get(), POLLIN, 0}};
        poll(requests, std::size(requests), -1);
        if (requests[1].revents != 0) // the reader has gone
            return ARCHIVE_FATAL;
        count = read(_source, _input.data(), _input.size());
        if (count == 0)
            return 0;
        if (count > 0) {
            _consumed += count;
        } else if (errno != EAGAIN && errno != EINTR) {
            archive_set_error(reader, errno, "%s", std::strerror(errno));
            return ARCHIVE_FATAL;
        }
    }
    const size_t fresh = std::min<size_t>(count, _last.size());
    std::rotate(_last.begin(), _last.begin() + fresh, _last.end());
    std::copy_n(_input.data() + count - fresh, fresh, _last.end() - fresh);
    *data = _input.data();
    return count;
}

bool Decompressor::deliver(Bytes data) {
    while (!data.empty()) {
        const ssize_t sent = send(_writing_end.get(), data.data, data.size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        data = data.after(std::max<ssize_t>(sent, 0));
    }
    return true;
}

} // namespace weir::io::capture
