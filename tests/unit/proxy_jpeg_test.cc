// What AdaptJPEG does to coefficients, which files it refuses, and how it judges a client's link.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <future>

#include "jpeg_samples.hh"
#include "proxy/core/offload.hh"
#include "proxy/http/protocol.hh"
#include "proxy/jpeg/jpeg_stage.hh"
#include "proxy_fakes.hh"

namespace weir::proxy::jpeg::jpeg_test {
namespace {

using samples::every_form;
using samples::Form;
using samples::make_image;

constexpr unsigned strength = 16;

struct Coefficient {
    int before; ///< dequantised
    int after;
    int row; ///< within its block
    int column;
};

/// Throws unless both files decode without a warning.
std::vector<Coefficient> compare(const std::string &original, const std::string &changed) {
    Decoder before;
    Decoder after;
    before.read(original);
    after.read(changed);
    const auto shape = [](const jpeg_decompress_struct &info) {
        return std::tuple(info.image_width, info.image_height, info.jpeg_color_space,
                          info.progressive_mode, info.saw_Adobe_marker, info.saw_JFIF_marker);
    };
    EXPECT_EQ(shape(before.info), shape(after.info));
    std::vector<Coefficient> all;
    for (int number = 0; number < before.info.num_components; ++number) {
        const jpeg_component_info &component = before.info.comp_info[number];
        const UINT16 *old_steps = component.quant_table->quantval;
        const UINT16 *new_steps = after.info.comp_info[number].quant_table->quantval;
        for (JDIMENSION row = 0; row < component.height_in_blocks; ++row) {
            const JBLOCK *old_blocks = before.row(number, row);
            const JBLOCK *new_blocks = after.row(number, row);
            for (JDIMENSION block = 0; block < component.width_in_blocks; ++block)
                for (int at = 0; at < DCTSIZE2; ++at)
                    all.push_back({old_blocks[block][at] * old_steps[at],
                                   new_blocks[block][at] * new_steps[at], at / 8, at % 8});
        }
    }
    return all;
}

bool is_weak(const Coefficient &one) {
    return std::abs(one.before) < static_cast<int>(strength) * (one.row + one.column);
}

std::optional<std::string> shrunk(const std::string &file, Loss loss = {64, strength}) {
    const std::optional<Layout> layout = read_layout(file);
    return layout ? shrink(file, *layout, loss) : std::nullopt;
}

/// All that a client gets if the rest is replaced after `sent` bytes.
std::optional<std::string> spliced(const std::string &file, size_t sent) {
    const std::optional<std::string> rest =
        shrink_rest(file, read_layout(file).value(), sent, strength);
    return rest ? std::optional(file.substr(0, sent) + *rest) : std::nullopt;
}

std::string segment(char marker, std::string_view content) {
    const size_t length = content.size() + 2;
    return std::string{'\xFF', marker, static_cast<char>(length >> 8), static_cast<char>(length)}
        .append(content);
}

/// Changes the size that a baseline file's frame header states.
std::string with_size(std::string file, unsigned width, unsigned height) {
    return file.replace(file.find("\xFF\xC0") + 5, 4,
                        {static_cast<char>(height >> 8), static_cast<char>(height),
                         static_cast<char>(width >> 8), static_cast<char>(width)});
}

TEST(JpegShrink, ZeroesExactlyTheWeakCoefficients) {
    for (const Form &form : every_form(100, 75)) {
        const std::string file = make_image(form);
        for (const Coefficient &one : compare(file, shrunk(file).value()))
            ASSERT_EQ(one.after, is_weak(one) ? 0 : one.before);
    }
}

TEST(JpegShrink, KeepsTheFirstCoefficientsInZigzagOrder) {
    const std::string file = make_image({});
    for (const int diagonals : {1, 2, 3, 7}) {
        const unsigned keep = diagonals * (diagonals + 1) / 2;
        for (const Coefficient &one : compare(file, shrunk(file, {keep, 0}).value()))
            ASSERT_EQ(one.after, one.row + one.column < diagonals ? one.before : 0);
    }
}

TEST(JpegShrink, KeepsMetadataInOrder) {
    const std::string metadata =
        segment('\xE1', "Exif") + segment('\xFE', "\xFF\xD9") + segment('\xE2', "ICC_PROFILE");
    const std::string file = make_image({}).insert(2, metadata);
    EXPECT_EQ(shrunk(file).value().substr(2, metadata.size()), metadata);
}

TEST(JpegShrink, RefusesASmallSaving) {
    EXPECT_FALSE(shrunk(shrunk(make_image({})).value()));
    const std::string small = make_image({32, 32});
    EXPECT_TRUE(shrunk(small));
    EXPECT_FALSE(shrunk(std::string(small).insert(2, segment('\xE1', std::string(20'000, 'x')))));
}

TEST(JpegShrink, RefusesWhatLibjpegOnlyWarnsOf) {
    std::string short_scan = make_image({});
    short_scan.erase(short_scan.size() - 500, 498);
    std::string long_scan = make_image({});
    long_scan.insert(long_scan.size() - 2, 100, 'x');
    for (const std::string &file : {short_scan, long_scan}) {
        EXPECT_TRUE(read_layout(file));
        EXPECT_FALSE(shrunk(file));
        EXPECT_FALSE(spliced(file, 1000));
    }
}

TEST(JpegSplice, AnyOffsetGivesAnImageWithNoGreaterLoss) {
    std::mt19937 random(1);
    for (const Form &form : every_form(100, 139)) {
        const std::string file = make_image(form, random());
        for (const size_t sent : {size_t{0}, random() % 600, random() % (file.size() / 2)}) {
            const std::string whole = spliced(file, sent).value();
            EXPECT_LT(whole.size(), file.size());
            EXPECT_TRUE(read_layout(whole));
            for (const Coefficient &one : compare(file, whole)) {
                const int allowed = strength * std::max(one.row + one.column, 1);
                if (form.is_progressive)
                    ASSERT_LE(std::abs(one.after - one.before), allowed);
                else
                    ASSERT_TRUE(one.after == one.before || (one.after == 0 && is_weak(one)));
            }
        }
    }
}

TEST(JpegSplice, WorksOnBothSidesOfEveryRowsFirstByte) {
    const std::string file = make_image({24, 200, JCS_GRAYSCALE, 1, 1});
    for (size_t sent = 0; sent < file.size() / 2; ++sent)
        ASSERT_TRUE(spliced(file, sent)) << sent;
    EXPECT_FALSE(spliced(file, file.size() - 10));
    EXPECT_FALSE(spliced(file, file.size()));
}

TEST(JpegSplice, KeepsThePaddingBlocksOfOtherEncoders) {
    // The blocks beyond the smaller size now pad the MCUs, and are not those that libjpeg makes up.
    const std::string file = with_size(make_image({112, 160}), 100, 150);
    EXPECT_FALSE(compare(file, spliced(file, file.size() / 2).value()).empty());
}

TEST(JpegSplice, RefusesSentBytesThatItCannotReproduce) {
    Form form;
    form.restart_interval = 5;
    std::string file = make_image(form);
    file.insert(file.find("\xFF\xD0", read_layout(file)->scans[0].begin), "\xFF");
    EXPECT_TRUE(shrunk(file));
    EXPECT_FALSE(spliced(file, file.size() / 2));
}

TEST(JpegSplice, RefusesAScanForEachComponent) {
    Form form;
    form.scans = {{1, {0}, 0, 63, 0, 0}, {1, {1}, 0, 63, 0, 0}, {1, {2}, 0, 63, 0, 0}};
    EXPECT_TRUE(shrunk(make_image(form)));
    EXPECT_FALSE(spliced(make_image(form), 0));
}

TEST(JpegLayout, RefusesWhatWouldBeLostOrMisread) {
    const std::string file = make_image({16, 16});
    Form arithmetic;
    arithmetic.is_arithmetic = true;
    EXPECT_TRUE(read_layout(file));
    EXPECT_FALSE(read_layout(make_image(arithmetic)));
    EXPECT_FALSE(read_layout(std::string(file).replace(file.find("\xFF\xC0") + 4, 1, "\x0C")));
    EXPECT_FALSE(read_layout(file + file));
    EXPECT_FALSE(read_layout(file + "x"));
    EXPECT_FALSE(read_layout(std::string(file).insert(2, segment('\xEB', "JP"))));
    EXPECT_FALSE(read_layout(std::string(file).insert(file.size() - 2, segment('\xE1', "Exif"))));
    for (size_t size = 0; size < file.size(); ++size)
        ASSERT_FALSE(read_layout(file.substr(0, size))) << size;
}

TEST(JpegLayout, LimitsPixels) {
    const std::string file = make_image({600, 400});
    EXPECT_EQ(read_layout(with_size(file, 5000, 5000)).value().memory, 313 * 313 * 6 * 128);
    EXPECT_FALSE(read_layout(with_size(file, 5000, 5001)));
    EXPECT_FALSE(read_layout(with_size(file, 600, 0)));
    EXPECT_FALSE(read_layout(with_size(make_image({16, 16}), 5000, 5000)));
}

TEST(JpegLayout, LimitsScansAndSegments) {
    Form form{16, 16, JCS_GRAYSCALE, 1, 1};
    for (int position = 0; position < static_cast<int>(max_scans); ++position)
        form.scans.push_back({1, {0}, position, position, 0, 0});
    EXPECT_TRUE(read_layout(make_image(form)));
    form.scans.push_back({1, {0}, max_scans, 63, 0, 0});
    EXPECT_FALSE(read_layout(make_image(form)));

    std::string file = make_image({16, 16});
    for (size_t count = 0; count < max_segments; ++count)
        file.insert(2, segment('\xFE', ""));
    EXPECT_FALSE(read_layout(file));
    EXPECT_TRUE(read_layout(file.erase(2, 20 * 4)));
}

TEST(JpegPolicy, ASlowerLinkLosesMoreDownToTheFloor) {
    const Settings settings;
    EXPECT_EQ(strength_for(settings, settings.fast_rate, mebibyte), 0);
    EXPECT_EQ(strength_for(settings, settings.fast_rate / 2, mebibyte), 6);
    EXPECT_EQ(strength_for(settings, 0, mebibyte), settings.max_strength);
    EXPECT_EQ(strength_for(settings, settings.fast_rate / 2, 5000), 0);
    EXPECT_EQ(strength_for(settings, 1000, 2000), 0);
}

class JpegRates : public testing::Test {
  protected:
    /// A sample of a connection that has delivered more since its last one.
    std::optional<uint64_t> measure(uint16_t port, uint64_t rate, bool is_saturated,
                                    uint64_t unsent = 0) {
        _client.port = port;
        _path = {0, 0, unsent, _path.delivered + 1, rate, is_saturated};
        return _rates.update(_client, _path, _now);
    }

    ClientRates _rates{1000};
    Endpoint _client;
    Path _path;
    Time _now = second;
};

TEST_F(JpegRates, ALowRateCountsOnlyIfDataHadToWait) {
    EXPECT_EQ(measure(1, 100, false), std::nullopt);
    EXPECT_EQ(measure(1, 100, true), 100);
    EXPECT_EQ(measure(2, 0, false), 100);
    EXPECT_EQ(measure(2, 5000, false), 5000);
    EXPECT_EQ(measure(3, 0, false), 5000);
    _client.address[0] = 1;
    EXPECT_EQ(measure(1, 0, false), std::nullopt);
}

TEST_F(JpegRates, ConnectionsAddUpWhileTheySend) {
    measure(1, 100, true, 500);
    measure(2, 0, false, 300);
    EXPECT_EQ(measure(3, 200, true), 100 + 200 + 200);
    _now += 2 * second;
    EXPECT_EQ(measure(3, 200, true), 100 + 200);
    _now += 4 * second;
    EXPECT_EQ(measure(3, 200, true), 200);
}

TEST_F(JpegRates, AnIdleConnectionsRateIsForgotten) {
    measure(1, 100, true);
    EXPECT_EQ(_rates.update(_client, _path, _now + ClientRates::lifetime), 100);
    EXPECT_EQ(_rates.update(_client, _path, _now + ClientRates::lifetime + 1), std::nullopt);
}

TEST_F(JpegRates, TheTableHoldsAboutEightThousandAddresses) {
    const auto survives = [&](unsigned others) {
        _client.address = {};
        measure(1, 100, true);
        for (unsigned other = 1; other <= others; ++other) {
            std::memcpy(_client.address.data(), &other, sizeof other);
            measure(1, 0, false);
        }
        _client.address = {};
        return measure(1, 0, false).has_value();
    };
    EXPECT_TRUE(survives(7000));
    EXPECT_FALSE(survives(9000));
}

/// A client has asked for an image, and the stage would shrink it on any link.
class JpegStageTest : public testing::Test {
  protected:
    JpegStageTest() {
        // The workers belong to the process, so an earlier test's jobs may still be finishing.
        wait_for_idle_workers();
        _client.send("GET / HTTP/1.1\r\nHost: a\r\n\r\n");
        _rig.run();
        _rig.network.peers.at(0).send(
            fmt::format("HTTP/1.1 200 OK\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n",
                        _file.size()));
    }
    void serve(std::string_view bytes) {
        _rig.network.peers.at(0).send(bytes);
        _rig.run();
        // The connection to the server holds the start of a short reply back for a moment.
        _rig.run(second);
    }
    std::string body() const {
        return _client.received.substr(_client.received.find("\r\n\r\n") + 4);
    }
    static void wait_for_idle_workers() {
        while (cpu_workers().load() != 0)
            std::this_thread::yield();
    }
    /// Keeps every worker waiting, with this many jobs each, until `_release` is set or destroyed.
    void occupy_workers(double load) {
        const std::shared_future<void> released = _release.get_future();
        while (cpu_workers().load() < load)
            cpu_workers().add([released] { released.wait(); });
    }

    const std::string _file = make_image({});
    fake::Rig _rig{std::make_shared<HttpProtocol>(HttpSettings{}),
                   {std::make_shared<JpegStage>(nullptr, Settings{0, 0, 3})}};
    fake::Peer &_client = _rig.accept();
    std::promise<void> _release;
};

TEST_F(JpegStageTest, BusyWorkersLetTheOriginalPass) {
    occupy_workers(4);
    serve(_file);
    EXPECT_EQ(body(), _file);
}

TEST_F(JpegStageTest, ASlowServersImagePassesAsItComes) {
    serve(_file.substr(0, 1000));
    EXPECT_EQ(_client.received, "");
    _rig.run(3 * second);
    EXPECT_EQ(body(), _file.substr(0, 1000));
    serve(_file.substr(1000));
    EXPECT_EQ(body(), _file);
}

TEST_F(JpegStageTest, TheTimeLimitForTheServerDoesNotEndTheWaitForAWorker) {
    occupy_workers(1);
    serve(_file.substr(0, 1000));
    serve(_file.substr(1000));
    _rig.run(3 * second);
    EXPECT_EQ(_client.received, "");
    _release.set_value();
    wait_for_idle_workers();
    _rig.run();
    _rig.run();
    EXPECT_EQ(body(), shrunk(_file, {3, 0}));
}

} // namespace
} // namespace weir::proxy::jpeg::jpeg_test
