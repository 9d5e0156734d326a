#include <random>

#include <rapidjson/document.h>

#include "output/eve/eve_alerts.hh"
#include "output/eve/eve_flows.hh"
#include "output_support.hh"

namespace weir::output_test {
namespace {

using namespace output;

class EveTest : public OutputTest {
  protected:
    /// The one line that `writer` gives for `event`.
    std::string line_for(Subscriber &writer, const Event &event) {
        const size_t before = read("log").size();
        writer.handle(event, control);
        writer.flush();
        return read("log").substr(before);
    }

    Log log = open_log("log");
    Flow flow = web_flow();
};

#define EXPECT_HOLDS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

TEST(JsonString, EscapesAndRepairs) {
    EXPECT_EQ(json_string(std::string("a\"\\\n\0", 5)), R"("a\"\\\n\u0000")");
    EXPECT_EQ(json_string("é€😀"), R"("é€😀")");
    EXPECT_EQ(json_string("\xe9t\xe2\x82é"), R"("\\xe9t\\xe2\\x82é")");
    EXPECT_EQ(json_string("\xed\xa0\x80"), R"("\\xed\\xa0\\x80")"); // a surrogate
    EXPECT_EQ(json_string("\xc0\xa2"), R"("\\xc0\\xa2")");          // an overlong quote
}

TEST(JsonString, EscapesAtEveryPlaceInALongText) {
    for (size_t place = 0; place < 20; ++place) {
        const std::string before(place, 'a');
        const std::string after(20 - place, '~');
        for (const auto &[byte, escape] :
             {std::pair("\"", R"(\")"), std::pair("\\", R"(\\)"), std::pair("\x1f", R"(\u001f)")})
            EXPECT_EQ(json_string(fmt::format("{}{}{}", before, byte, after)),
                      fmt::format("\"{}{}{}\"", before, escape, after));
    }
}

TEST(JsonString, AnyBytesGiveValidJson) {
    std::mt19937 random(1);
    for (int round = 0; round < 2000; ++round) {
        std::string bytes(random() % 12, 0);
        for (char &byte : bytes)
            byte = static_cast<char>(random());
        const std::string json = json_string(bytes);
        rapidjson::Document parsed;
        parsed.Parse<rapidjson::kParseValidateEncodingFlag>(json.data(), json.size());
        ASSERT_FALSE(parsed.HasParseError()) << json;
    }
}

TEST_F(EveTest, TimesThatShareACacheEntryStayApart) {
    EveFlowWriter writer(log, 0);
    Event event = event_on(flow, EventKind::end);
    flow.first_time = 951'782'399 * second + 999'999'999;
    flow.last_time = flow.first_time + 64 * second;
    event.time = never - 1;
    const std::string line = line_for(writer, event);
    EXPECT_HOLDS(line, R"("timestamp":"2116-02-20T23:53:38.427387+0000")");
    EXPECT_HOLDS(line, R"("start":"2000-02-28T23:59:59.999999+0000",)"
                       R"("end":"2000-02-29T00:01:03.999999+0000","age":64,)");
}

TEST_F(EveTest, ListsEveryVlanAndNumbersAnUnnamedProtocol) {
    EveFlowWriter writer(log, 0);
    flow = flow_between(253, "2001:db8::2", 0, "2001:db8::1", 0);
    flow.key.vlan = {30, 20, 10};
    EXPECT_HOLDS(line_for(writer, event_on(flow, EventKind::end)),
                 R"("vlan":[30,20,10],"src_ip":"2001:db8::2","dest_ip":"2001:db8::1",)"
                 R"("proto":"253","community_id")");
}

TEST_F(EveTest, ASignatureThatChangesUnderOneIdIsDescribedAfresh) {
    EveAlertWriter writer(log, {}, "hit");
    Signature signature;
    Event event = event_on(flow, EventKind::data);
    event.signature = &signature;
    for (const std::string &message : {std::string("short"), std::string(100'000, 'x')}) {
        signature.message = message;
        EXPECT_HOLDS(line_for(writer, event), R"("signature":")" + message + "\",");
    }
}

TEST_F(EveTest, AnAlertShowsTheVerdictAndMarksItsFlow) {
    EveAlertWriter writer(log, {}, "web.error");
    Event event = event_on(flow, EventKind::error);
    event.anomaly = Anomaly::overlap_conflict;
    control.drop_packet();
    EXPECT_HOLDS(line_for(writer, event), R"({"action":"blocked","gid":1,"signature_id":0,"rev":0,)"
                                          R"("signature":"web.error: overlap_conflict",)");
    EXPECT_TRUE(control.alerted);
}

} // namespace
} // namespace weir::output_test
