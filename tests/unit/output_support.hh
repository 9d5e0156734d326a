// What the tests of logs and stream files share.
#pragma once

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <arpa/inet.h>
#include <sys/resource.h>

#include <gtest/gtest.h>

#include "output/sink/destination.hh"
#include "output/log.hh"
#include "weir/subscriber.hh"

namespace weir::output_test {

using namespace output;

/// A flow from the first address to the second, with its key sorted as the decoder sorts it.
inline Flow flow_between(uint8_t protocol, const std::string &client, uint16_t client_port,
                         const std::string &server, uint16_t server_port) {
    Flow flow{};
    FlowKey &key = flow.key;
    key.protocol = protocol;
    key.ip_version = client.find(':') == std::string::npos ? 4 : 6;
    const int family = key.ip_version == 4 ? AF_INET : AF_INET6;
    inet_pton(family, client.c_str(), key.address[0].data());
    inet_pton(family, server.c_str(), key.address[1].data());
    key.port = {client_port, server_port};
    if (std::pair(key.address[1], key.port[1]) < std::pair(key.address[0], key.port[0])) {
        std::swap(key.address[0], key.address[1]);
        std::swap(key.port[0], key.port[1]);
        flow.client = 1;
    }
    flow.serial = 1;
    return flow;
}

inline Flow web_flow() {
    return flow_between(protocol::tcp, "10.0.0.1", 40000, "10.0.0.2", 80);
}

inline Event event_on(const Flow &flow, EventKind kind, Direction direction = to_server) {
    Event event;
    event.kind = kind;
    event.flow = &flow;
    event.direction = direction;
    return event;
}

struct RecordingControl final : Control {
    void raise(const Event & /*event*/) override {}
    void report(Anomaly /*anomaly*/) override {}
    void drop_packet() override { dropped = true; }
    void block_flow() override { dropped = true; }
    void ignore_flow() override {}
    void paint_flow(uint8_t /*color*/) override {}
    void mark_alerted() override { alerted = true; }
    bool dropping() const override { return dropped; }
    uint64_t flow_id() const override { return 1; }

    bool dropped = false;
    bool alerted = false;
};

/// While it lives, no file can grow past `size`, as if the disk were full.
class FileSizeLimit {
  public:
    explicit FileSizeLimit(rlim_t size) : _old_handler(std::signal(SIGXFSZ, SIG_IGN)) {
        getrlimit(RLIMIT_FSIZE, &_old_limit);
        const rlimit limit{size, _old_limit.rlim_max};
        setrlimit(RLIMIT_FSIZE, &limit);
    }
    ~FileSizeLimit() {
        setrlimit(RLIMIT_FSIZE, &_old_limit);
        std::signal(SIGXFSZ, _old_handler);
    }

  private:
    void (*_old_handler)(int);
    rlimit _old_limit{};
};

/// Gives each test an empty directory, and collects faults.
class OutputTest : public testing::Test {
  protected:
    OutputTest() { EXPECT_TRUE(mkdtemp(_directory.data())); }
    ~OutputTest() override {
        for (const auto &queue : _queues)
            queue->close();
        std::filesystem::remove_all(_directory);
    }

    std::string path(const std::string &name) const { return _directory + "/" + name; }
    std::string read(const std::string &name) const {
        return (std::ostringstream() << std::ifstream(path(name)).rdbuf()).str();
    }
    void write(const std::string &name, const std::string &text) const {
        std::ofstream(path(name)) << text;
    }
    FaultHandler collect_faults() {
        return [this](const std::string &fault) { faults.push_back(fault); };
    }
    std::shared_ptr<SinkQueue> queue_for(std::unique_ptr<Sink> sink, Overflow overflow) {
        return _queues.emplace_back(std::make_shared<SinkQueue>(std::move(sink), overflow));
    }
    std::shared_ptr<SinkQueue> open_queue(const std::string &name, bool append = false) {
        return queue_for(
            Destination(path(name)).make_sink({&log_kind, append, false, collect_faults()}),
            Overflow::wait);
    }
    Log open_log(const std::string &name) {
        return {open_queue(name), [] {}};
    }

    RecordingControl control;
    std::vector<std::string> faults;

  private:
    std::string _directory = testing::TempDir() + "weir-XXXXXX";
    std::vector<std::shared_ptr<SinkQueue>> _queues;
};

} // namespace weir::output_test
