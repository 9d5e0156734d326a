// The link against a Snort in the same process, which can say and write what no real one would.
#include "io/snort/link.hh"

#include <rte_mbuf.h>

#include <random>

#include "../decode_frames.hh"
#include "io/snort/attachment.hh"

namespace weir::io::snort {
namespace {

using namespace frames;

class SnortLink : public testing::Test, public Sink {
  protected:
    SnortLink() { options.socket = testing::TempDir() + "weir-link-" + std::to_string(getpid()); }

    Link &open() { return *(link = std::make_unique<Link>(options, *this)); }

    std::unique_ptr<Attachment> attach(bool is_inline = true) {
        Hello hello;
        hello.ring_layout = Channel::ring_layout;
        hello.is_inline = is_inline;
        auto snort = Attachment::call(socket_address(options.socket), hello);
        link->serve();
        EXPECT_TRUE(snort->listen() && snort->is_complete());
        return snort;
    }

    /// Packets are named by their numbers, from 1.
    void submit(Bytes frame, const uint8_t *own_buffer = nullptr) {
        Offer offer;
        offer.packet = reinterpret_cast<void *>(link->counters().sent + 1);
        offer.frame = {frame, second, static_cast<uint32_t>(frame.size)};
        offer.own_buffer = own_buffer;
        offer.in_flow = true;
        link->submit(offer);
        link->poll();
    }
    void submit(unsigned count) {
        while (count-- > 0)
            submit(view(_frame));
    }

    static std::vector<Descriptor> take(Attachment &snort) {
        Requests requests(false);
        return {&requests.descriptor(0),
                &requests.descriptor(0) + snort.channel().receive(requests)};
    }
    void answer(Attachment &snort, const Reply &reply) {
        snort.reply(reply);
        snort.flush();
        link->poll();
    }
    void leave(std::unique_ptr<Attachment> &snort) {
        snort.reset();
        link->serve();
        link->poll();
    }

    void finish(void *packet, Fate fate, Verdict) override {
        finished.emplace_back(reinterpret_cast<uintptr_t>(packet), fate);
    }
    void *replace(void *packet, uint32_t, Bytes) override { return packet; }
    void inject(void *, Bytes, bool) override {}
    void report(const std::string &message) override { reports.push_back(message); }

    using Fates = std::vector<std::pair<uintptr_t, Fate>>;
    LinkOptions options;
    std::unique_ptr<Link> link;
    Fates finished;
    std::vector<std::string> reports;

  private:
    Data _frame = ethernet(ip(hosts4, protocol::udp, udp("hello")));
};

TEST_F(SnortLink, ACorruptReplyGetsOneLineAndCostsNoBuffer) {
    open();
    // Each handle is relative to the first of two packets, of which the second has been judged.
    const std::vector<Reply> replies = {
        {2, Verdict::pass, 0},
        {UINT32_MAX, Verdict::pass, 0},
        {window, Verdict::pass, 0},
        {1, Verdict::pass, 0},
        {0, static_cast<Verdict>(99), 0}, // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange)
        {0, Verdict::replace, 60},
        {0, Verdict::replace, 13},
        {0, Verdict::inject_forward, max_frame + 1},
        {0, Verdict::inject_reverse, 0},
    };
    for (Reply reply : replies) {
        auto snort = attach();
        finished.clear();
        reports.clear();
        submit(2);
        const uint32_t first = take(*snort).at(0).handle;
        answer(*snort, {first + 1, Verdict::pass, 0});
        reply.handle += first;
        answer(*snort, reply);

        ASSERT_EQ(reports.size(), 1U);
        EXPECT_NE(reports[0].find("corrupt reply"), std::string::npos);
        EXPECT_THROW(snort->listen(), Refused);
        const uint64_t last = link->counters().sent;
        EXPECT_EQ(finished, (Fates{{last - 1, Fate::dropped}, {last, Fate::passed}}));
        EXPECT_EQ(link->buffers_in_use(), 1U) << "it may still write to this one";
        leave(snort);
        EXPECT_EQ(link->buffers_in_use(), 0U);
    }
}

TEST_F(SnortLink, RubbishAllOverTheRingsDoesNoHarm) {
    options.timeout = 10 * millisecond;
    open();
    std::mt19937 random(1);
    for (int round = 0; round < 20; ++round) {
        auto snort = attach();
        submit(100);
        auto *memory = reinterpret_cast<uint8_t *>(&snort->channel().signals());
        std::generate_n(memory, Channel::file_size(), std::ref(random));
        submit(100);
        leave(snort);

        EXPECT_EQ(link->counters().in_flight(), 0U);
        EXPECT_EQ(link->buffers_in_use(), 0U);
    }
    EXPECT_EQ(finished.size(), 4000U);
    EXPECT_TRUE(std::is_sorted(finished.begin(), finished.end()));
}

TEST_F(SnortLink, AFlowIsOffloadedOnlyIfEveryReaderAgrees) {
    options.snorts = 2;
    options.share = Share::copy;
    options.offload = true;
    open();
    const std::array snorts{attach(false), attach(false)};
    for (const Verdict second_opinion : {Verdict::pass, Verdict::whitelist}) {
        submit(1);
        answer(*snorts[0], {take(*snorts[0]).at(0).handle, Verdict::whitelist, 0});
        EXPECT_EQ(link->counters().in_flight(), 1U);
        answer(*snorts[1], {take(*snorts[1]).at(0).handle, second_opinion, 0});
    }
    submit(1);
    EXPECT_EQ(finished, (Fates{{1, Fate::passed}, {2, Fate::passed}, {3, Fate::bypassed}}));
}

TEST_F(SnortLink, AnOffloadedPacketWaitsForThoseAheadAndARestartEndsTheOffload) {
    options.offload = true;
    open();
    auto snort = attach();
    submit(2);
    const std::vector<Descriptor> held = take(*snort);
    answer(*snort, {held.at(0).handle, Verdict::whitelist, 0});
    submit(1);
    EXPECT_EQ(finished.size(), 1U);
    answer(*snort, {held.at(1).handle, Verdict::whitelist, 0});
    EXPECT_EQ(finished, (Fates{{1, Fate::passed}, {2, Fate::passed}, {3, Fate::bypassed}}));

    leave(snort);
    snort = attach();
    submit(1);
    EXPECT_EQ(take(*snort).size(), 1U);
}

TEST_F(SnortLink, AnMbufIsCopiedOnlyIfSnortCouldEditItUnderAnotherUser) {
    open();
    const std::unique_ptr<rte_mempool, void (*)(rte_mempool *)> pool(
        rte_pktmbuf_pool_create("nic", 7, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY),
        rte_mempool_free);
    rte_mbuf *mbuf = rte_pktmbuf_alloc(pool.get());
    auto *const buffer = static_cast<uint8_t *>(mbuf->buf_addr);
    const Bytes frame{buffer + mbuf->data_off, 60};
    auto snort = attach();

    submit(frame, buffer);
    EXPECT_EQ(link->counters().copies, 0U);
    snort->bytes_at(take(*snort).at(0).offset, 60)[59] = 42;
    EXPECT_EQ(frame[59], 42);

    submit(frame, nullptr);
    rte_mbuf_refcnt_update(mbuf, 1);
    submit(frame, buffer);
    EXPECT_EQ(link->counters().copies, 2U);

    // A disconnected Snort could still write to the mbuf, so its owner must not get it back yet.
    answer(*snort, {0, Verdict::pass, 0});
    EXPECT_EQ(finished, (Fates{{2, Fate::dropped}, {3, Fate::dropped}}));
    leave(snort);
    EXPECT_EQ(finished.back(), std::pair(uintptr_t{1}, Fate::dropped));

    snort = attach(false);
    submit(frame, nullptr);
    EXPECT_EQ(link->counters().copies, 2U);
    link->close();
    EXPECT_EQ(link->counters().in_flight(), 0U);
}

} // namespace
} // namespace weir::io::snort
