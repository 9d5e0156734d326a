// Sinks whose records another program reads: pipes, terminals and Unix sockets.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string>
#include <utility>

#include "base/file.hh"
#include "output/sink/sink.hh"

namespace weir::output {

/// Writes to a descriptor that is open already, such as standard output. Each write is whole
/// records and at most `PIPE_BUF` bytes, which a pipe takes in one piece or not at all. So neither
/// a message on standard error nor the end of the run cuts a record of that size.
class PipeSink : public Sink {
  public:
    PipeSink(File file, std::string name) : PipeSink(std::move(name), false) {
        _file = std::move(file);
    }

    bool connect() final;
    size_t write(Records records) final;
    uint64_t take_refused() final { return std::exchange(_refused, 0); }
    void set_header(std::string_view bytes) final;
    bool has_reader() const final { return true; }

  protected:
    /// If it `reconnects`, a reader may leave, and the next one gets the records from there on.
    PipeSink(std::string name, bool reconnects) : _name(std::move(name)), _reconnects(reconnects) {}

    /// Returns no file if there is no reader yet.
    virtual File open() { return {}; }
    /// Whether each record must be a write of its own.
    virtual bool takes_datagrams() const { return false; }
    const std::string &name() const { return _name; }
    bool reconnects() const { return _reconnects; }

  private:
    bool send(std::string_view bytes);

    std::string _name;
    bool _reconnects;
    File _file;
    std::string _header;
    bool _needs_header = false;
    uint64_t _refused = 0; ///< records that were too large for a datagram
    size_t _sent = 0;      ///< of the bytes that `send` has not finished
};

/// A named pipe. Records wait in their queue until a reader opens it.
class FifoSink final : public PipeSink {
  public:
    FifoSink(std::string path, bool reconnects);

  private:
    File open() override;
};

/// A Unix socket that another program listens on. It gets a stream, or a datagram for each record.
class SocketSink final : public PipeSink {
  public:
    SocketSink(const std::string &path, bool reconnects);

  private:
    File open() override;
    bool takes_datagrams() const override { return _type == SOCK_DGRAM; }

    sockaddr_un _address{};
    int _type = SOCK_STREAM;
};

} // namespace weir::output
