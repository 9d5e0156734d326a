// Times the link alone, against a DAQ client that someone else starts. Prints one JSON line.
//
//   bench-link bare COUNT CPU           two rte_rings and a child on CPU that echoes pointers
//   bench-link pool|copy COUNT SOCKET   64-byte packets that are in mbufs, or are not
//   bench-link paced COUNT SOCKET RATE  so many a second, for the delay
#include <fmt/format.h>
#include <poll.h>
#include <rte_mbuf.h>
#include <rte_ring.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "io/snort/link.hh"

namespace weir::io::snort {
namespace {

constexpr uint32_t frame_size = 64;
constexpr uint32_t flows = 1024;
constexpr uint32_t batch = 32;

void print_time(Time start, const std::string &more = {}) {
    fmt::print("{{\"seconds\":{}{}}}\n", static_cast<double>(steady_now() - start) / second, more);
}

rte_ring *shared_ring() {
    void *memory = mmap(nullptr, rte_ring_get_memsize(2 * window), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        throw_errno("cannot map a ring");
    auto *ring = static_cast<rte_ring *>(memory);
    rte_ring_init(ring, "bare", 2 * window, RING_F_SP_ENQ | RING_F_SC_DEQ);
    return ring;
}

/// With the link's window and burst.
void run_bare(uint64_t count, int cpu) {
    rte_ring *out = shared_ring();
    rte_ring *back = shared_ring();
    std::array<void *, burst> items{};
    if (fork() == 0) {
        cpu_set_t cores;
        CPU_ZERO(&cores);
        CPU_SET(cpu, &cores);
        sched_setaffinity(0, sizeof cores, &cores);
        for (uint64_t echoed = 0; echoed < count;)
            if (const unsigned taken = rte_ring_sc_dequeue_burst(out, items.data(), burst, nullptr))
                echoed += rte_ring_sp_enqueue_burst(back, items.data(), taken, nullptr);
        std::_Exit(EXIT_SUCCESS);
    }
    const Time start = steady_now();
    for (uint64_t sent = 0, returned = 0; returned < count;) {
        if (const auto room = std::min<uint64_t>({burst, count - sent, window - (sent - returned)}))
            sent += rte_ring_sp_enqueue_burst(out, items.data(), room, nullptr);
        returned += rte_ring_sc_dequeue_burst(back, items.data(), burst, nullptr);
    }
    print_time(start);
    wait(nullptr);
}

class Driver final : public Sink {
  public:
    Driver(const std::string &socket, bool in_pool) : _link(options_for(socket), *this) {
        rte_mempool *pool = rte_pktmbuf_pool_create("nic", _frames.size(), 0, 0,
                                                    RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
        std::vector<rte_mbuf *> mbufs(_frames.size());
        if (!pool || rte_pktmbuf_alloc_bulk(pool, mbufs.data(), mbufs.size()) != 0)
            throw std::runtime_error("cannot create a pool");
        for (size_t i = 0; i < _frames.size(); ++i)
            _frames[i] = in_pool ? rte_pktmbuf_mtod(mbufs[i], uint8_t *) : &_heap[i * frame_size];
        while (_link.attached().empty())
            sleep();
    }

    void flood(uint64_t count) {
        const Time start = steady_now();
        for (const LinkCounters &counters = _link.counters(); counters.passed < count;) {
            for (uint32_t i = 0; i < 2 * batch && counters.sent < count && !_link.is_congested();
                 ++i)
                submit(nullptr);
            if (!_link.poll() && counters.in_flight() != 0)
                sleep();
        }
        print_time(start, fmt::format(",\"copies\":{}", _link.counters().copies));
    }

    /// The delay counts from when a packet was due, so a late sender cannot hide it.
    void pace(uint64_t count, uint64_t rate) {
        std::vector<Time> times(count);
        const Time start = steady_now();
        for (const LinkCounters &counters = _link.counters(); counters.passed < count;) {
            for (Time due; counters.sent < count && !_link.is_congested() &&
                           (due = start + counters.sent * second / rate) <= steady_now();)
                submit(&(times[counters.sent] = due));
            _link.poll();
        }
        std::sort(times.begin(), times.end());
        print_time(start, fmt::format(",\"median\":{},\"p99\":{}", times[count / 2],
                                      times[count * 99 / 100]));
    }

    void finish(void *packet, Fate, Verdict) override {
        if (packet != this)
            *static_cast<Time *>(packet) = steady_now() - *static_cast<Time *>(packet);
    }
    void *replace(void *packet, uint32_t, Bytes) override { return packet; }
    void inject(void *, Bytes, bool) override {}
    void report(const std::string &message) override { fmt::print(stderr, "{}\n", message); }

  private:
    static LinkOptions options_for(const std::string &socket) {
        LinkOptions options;
        options.socket = socket;
        options.wait = true;
        return options;
    }

    void submit(Time *due) {
        const uint64_t number = _link.counters().sent;
        Offer offer;
        offer.packet = due ? static_cast<void *>(due) : this;
        offer.frame = {{_frames[number % _frames.size()], frame_size}, second, frame_size};
        offer.flow = static_cast<FlowId>(number % flows << 28);
        offer.in_flow = true;
        _link.submit(offer);
    }

    void sleep() {
        pollfd watched{_link.descriptor(), POLLIN, 0};
        ::poll(&watched, 1, -1);
        _link.serve();
    }

    Link _link;
    std::array<const uint8_t *, 4 * window> _frames{};
    std::vector<uint8_t> _heap = std::vector<uint8_t>(_frames.size() * frame_size);
};

void run(const std::vector<std::string> &words) {
    const std::string &mode = words.at(0);
    const uint64_t count = std::max(std::stoul(words.at(1)), 1UL);
    if (mode == "bare")
        run_bare(count, std::stoi(words.at(2)));
    else if (mode == "paced")
        Driver(words.at(2), false).pace(count, std::max(std::stoul(words.at(3)), 1UL));
    else
        Driver(words.at(2), mode == "pool").flood(count);
}

} // namespace
} // namespace weir::io::snort

int main(int argc, char **argv) {
    try {
        weir::io::snort::run({argv + 1, argv + argc});
        return EXIT_SUCCESS;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "bench-link: %s\n", error.what());
        return EXIT_FAILURE;
    }
}
