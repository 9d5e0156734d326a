// Builds capture files for the reader's tests, and reads them back.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>
#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <ostream>
#include <string>
#include <tuple>
#include <vector>

#include "io/capture/file_reader.hh"

namespace weir::io::capture::test {

/// A frame that owns its bytes.
struct Copy {
    std::string bytes;
    Time time = 0;
    uint32_t wire_length = 0;
    uint16_t link = link_type::ethernet;

    static Copy of(const Frame &frame) {
        return {std::string(frame.bytes.text()), frame.time, frame.wire_length, frame.link};
    }
    auto fields() const { return std::tie(bytes, time, wire_length, link); }
    bool operator==(const Copy &other) const { return fields() == other.fields(); }
    friend std::ostream &operator<<(std::ostream &out, const Copy &copy) {
        return out << testing::PrintToString(copy.fields());
    }
};
using Copies = std::vector<Copy>;

/// Writes the parts of either format in one byte order.
struct Writer {
    bool big_endian = false;

    template <typename T>
    std::string field(T value) const {
        std::string bytes(reinterpret_cast<const char *>(&value), sizeof value);
        return big_endian ? std::string(bytes.rbegin(), bytes.rend()) : bytes;
    }
    std::string u16(uint16_t value) const { return field(value); }
    std::string u32(uint32_t value) const { return field(value); }
    static std::string padded(const std::string &bytes) {
        return bytes + std::string(-bytes.size() % 4, '\0');
    }

    std::string header(uint32_t magic = 0xa1b2'c3d4, uint32_t link = 1, uint16_t minor = 4) const {
        return u32(magic) + u16(2) + u16(minor) + u32(0) + u32(0) + u32(64) + u32(link);
    }
    std::string record_header(uint32_t seconds, uint32_t fraction, uint32_t captured,
                              uint32_t wire) const {
        return u32(seconds) + u32(fraction) + u32(captured) + u32(wire);
    }
    std::string record(const std::string &bytes, uint32_t seconds, uint32_t fraction = 0) const {
        return record_header(seconds, fraction, bytes.size(), bytes.size()) + bytes;
    }

    std::string block(uint32_t type, const std::string &body) const {
        const std::string length = u32(padded(body).size() + 12);
        return u32(type) + length + padded(body) + length;
    }
    std::string option(uint16_t code, const std::string &value) const {
        return u16(code) + u16(value.size()) + padded(value);
    }
    std::string section(uint16_t major = 1) const {
        return block(0x0a0d'0d0a, u32(0x1a2b'3c4d) + u16(major) + u16(0) + field(int64_t{-1}));
    }
    std::string interface(uint16_t link = 1, const std::string &options = "",
                          uint32_t snap_length = 0) const {
        return block(1, u16(link) + u16(0) + u32(snap_length) + options);
    }
    std::string packet(const std::string &bytes, uint64_t ticks, uint32_t interface = 0,
                       const std::string &options = "") const {
        const std::string fixed = record_header(ticks >> 32, ticks, bytes.size(), bytes.size());
        return block(6, u32(interface) + fixed + padded(bytes) + options);
    }
};

inline std::string gzip(std::string plain) {
    z_stream stream{};
    deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    std::string packed(deflateBound(&stream, plain.size()), '\0');
    stream.next_in = reinterpret_cast<Bytef *>(plain.data());
    stream.avail_in = plain.size();
    stream.next_out = reinterpret_cast<Bytef *>(packed.data());
    stream.avail_out = packed.size();
    deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    return packed;
}

/// Appends what can be read without waiting. Returns why it stopped.
template <typename Reader>
ReadResult drain(Reader &reader, Copies &frames) {
    ReadResult read_result = ReadResult::more;
    for (; read_result == ReadResult::more; read_result = reader.refill())
        for (Frame frame; reader.next(frame);)
            frames.push_back(Copy::of(frame));
    return read_result;
}

struct Outcome {
    Copies frames;
    std::string fault; ///< without the file's name
    Skipped skipped;
};

/// Gives each test an empty directory.
class WithFiles : public testing::Test {
  protected:
    WithFiles() { std::filesystem::create_directories(_directory); }
    ~WithFiles() override {
        std::error_code ignored;
        std::filesystem::remove_all(_directory, ignored);
    }

    std::string path(const std::string &name) const { return _directory / name; }
    std::string write(const std::string &name, const std::string &contents) const {
        // Truncating instead would make ext4 flush each version to disk.
        std::filesystem::remove(path(name));
        std::ofstream(path(name), std::ios::binary) << contents;
        return path(name);
    }
    Outcome read(const std::string &contents,
                 size_t chunk_size = Buffer::default_chunk_size) const {
        const std::string name = write("capture", contents);
        FileReader reader(name, chunk_size);
        Outcome outcome;
        EXPECT_EQ(drain(reader, outcome.frames), ReadResult::ended);
        if (!reader.fault().empty())
            outcome.fault = reader.fault().substr((name + ": ").size());
        outcome.skipped = reader.skipped();
        return outcome;
    }
    /// The frames of a file that must have no fault.
    Copies frames_of(const std::string &contents) const {
        Outcome outcome = read(contents);
        EXPECT_EQ(outcome.fault, "");
        return std::move(outcome.frames);
    }

  private:
    std::filesystem::path _directory =
        testing::TempDir() + "weir-capture-" + std::to_string(getpid());
};

} // namespace weir::io::capture::test
