// Puts the bytes of streams into their files, at once or through a queue.
#pragma once

#include <sys/uio.h>

#include <array>
#include <memory>
#include <optional>

#include "output/log.hh"
#include "output/streams/stream_directory.hh"
#include "weir/event.hh"
#include "weir/per_flow.hh"

namespace weir::output {

/// One direction of one of an engine's streams.
struct StreamName {
    FlowKey key;
    uint64_t serial;
    StreamId stream;
    uint32_t slot;
    uint32_t sender; ///< which end of `key`
};

/// Its functions throw `std::runtime_error`.
class StreamWriter {
  public:
    virtual ~StreamWriter() = default;

    /// Writes the pieces end to end, and may use them up. Bytes that it skips are listed as a hole.
    virtual void write(const StreamName &stream, uint64_t offset, iovec *pieces, size_t count) = 0;
    /// Lists a hole at the end of the stream's file, if the file is shorter than `length`.
    virtual void end(const StreamName &stream, uint64_t length) = 0;
    /// Takes back what was written to the stream's file, which keeps its name.
    virtual void empty(const StreamName &stream) = 0;
    virtual void flush() = 0;
};

/// Writes on the caller's thread.
class StreamFiles final : public StreamWriter {
  public:
    StreamFiles(std::shared_ptr<StreamDirectory> directory, uint32_t capacity)
        : _directory(std::move(directory)), _connections(capacity) {}

    void write(const StreamName &stream, uint64_t offset, iovec *pieces, size_t count) override;
    void end(const StreamName &stream, uint64_t length) override;
    void empty(const StreamName &stream) override;
    void flush() override { _directory->flush(); }

  private:
    struct Connection {
        uint64_t serial;
        StreamId stream;
        /// By sender. A size is 0 until the file exists.
        std::array<uint64_t, 2> file_sizes;
        /// The numbers in the files' names, which tell them from those of other connections with
        /// the same addresses and ports.
        std::array<std::optional<uint32_t>, 2> numbers;
    };

    Connection &connection_of(const StreamName &stream);
    StreamDirectory::File open(const StreamName &stream);

    std::shared_ptr<StreamDirectory> _directory;
    PerFlow<Connection> _connections;
};

/// For a live link: makes records for a `StreamFileSink`. Bytes that its queue drops become holes.
class QueuedStreams final : public StreamWriter {
  public:
    explicit QueuedStreams(Log log) : _log(std::move(log)) {}

    void write(const StreamName &stream, uint64_t offset, iovec *pieces, size_t count) override;
    void end(const StreamName &stream, uint64_t length) override;
    void empty(const StreamName &stream) override;
    void flush() override { _log.flush(); }

  private:
    Log _log;
    std::string _record;
};

class StreamFileSink final : public Sink {
  public:
    StreamFileSink(std::shared_ptr<StreamDirectory> directory, uint32_t capacity)
        : _directory(std::move(directory)), _files(_directory, capacity) {}

    void start() override { _directory->start(); }
    size_t write(Records records) override;

  private:
    std::shared_ptr<StreamDirectory> _directory;
    StreamFiles _files;
};

} // namespace weir::output
