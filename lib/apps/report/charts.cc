#include "apps/report/charts.hh"

#include <cmath>
#include <numeric>

namespace weir::apps::report {
namespace {

using Bin = Timeline::Bin;

/// In the order of `Timeline::Series`.
constexpr std::string_view titles[] = {"To servers",      "To clients", "In no flow",
                                       "Retransmissions", "Gaps",       "Alerts"};

/// The least of 1, 2, 4, 6, 8 and 10 times a power of ten that reaches `value`.
double round_above(double value) {
    const double power = std::pow(10, std::floor(std::log10(std::max(value, 1.0))));
    return value <= power ? power : 2 * std::ceil(value / power / 2) * power;
}

uint64_t bytes_in(const Bin &bin) {
    return std::accumulate(bin.begin(), bin.begin() + Timeline::retransmissions, uint64_t{0});
}

Time start_of(const Timeline &timeline, size_t bin) {
    return timeline.start() + timeline.width() * static_cast<Time>(bin);
}

std::string date_of_bin(const Timeline &timeline, size_t bin) {
    return date_of(start_of(timeline, bin), timeline.width() < second);
}

/// A drawing is as wide as it has bins, and 100 high. `bottom` and `height` count upwards.
Html bar(size_t series, size_t bin, double bottom, double height) {
    return Html::format(R"(<rect class="s{}" x="{}.08" y="{:.2f}" width=".84" height="{:.2f}"/>)",
                        series, bin, 100 - bottom - height, height);
}

Html drawing(const Timeline &timeline, std::string_view label, const Html &bars) {
    return Html::format(R"(<svg role="img" aria-label="{}" viewBox="0 0 {} 100" )"
                        R"(preserveAspectRatio="none">{}</svg>)",
                        label, timeline.bins().size(), bars);
}

Html rates(const Timeline &timeline) {
    const std::vector<Bin> &bins = timeline.bins();
    const double bits_per_second = 8.0 * second / static_cast<double>(timeline.width());
    uint64_t peak = 0;
    for (const Bin &bin : bins)
        peak = std::max(peak, bytes_in(bin));
    const double top = round_above(static_cast<double>(peak) * bits_per_second);

    Html bars;
    for (size_t i = 0; i < bins.size(); ++i) {
        if (bytes_in(bins[i]) == 0)
            continue;
        const double rate = static_cast<double>(bytes_in(bins[i])) * bits_per_second;
        // Give every bin with traffic a minimum height, so that it differs from an empty one.
        const double scale =
            std::max(100 * rate / top, 0.6) / static_cast<double>(bytes_in(bins[i]));
        bars.add("<g><title>{}: {}</title>", date_of_bin(timeline, i),
                 output::readable_amount(rate, "bit/s"));
        double bottom = 0;
        for (size_t series = 0; series < Timeline::retransmissions; ++series) {
            const double height = static_cast<double>(bins[i][series]) * scale;
            if (height != 0)
                bars.add("{}", bar(series, i, bottom, height));
            bottom += height;
        }
        bars.add("</g>\n");
    }
    return Html::format(R"(<div class="scale"><span>{}</span><span>{}</span><span>0</span></div>)"
                        R"(<div class="plot">{}</div>)",
                        output::readable_amount(top, "bit/s"),
                        output::readable_amount(top / 2, "bit/s"),
                        drawing(timeline, "Bits per second over time", bars));
}

Html strip(const Timeline &timeline, size_t series) {
    const std::vector<Bin> &bins = timeline.bins();
    uint64_t peak = 0;
    for (const Bin &bin : bins)
        peak = std::max(peak, bin[series]);
    Html bars;
    for (size_t i = 0; i < bins.size(); ++i)
        if (const uint64_t count = bins[i][series]; count != 0)
            bars.add(
                "<g><title>{}: {}</title>{}</g>\n", date_of_bin(timeline, i), grouped(count),
                bar(series, i, 0,
                    std::max(12.0, 100 * static_cast<double>(count) / static_cast<double>(peak))));
    return Html::format(R"(<div class="label">{}</div><div class="strip">{}</div>)", titles[series],
                        drawing(timeline, titles[series], bars));
}

Html key(size_t series, std::string_view title) {
    return Html::format(R"(<span><i class="s{}"></i>{}</span>)", series, title);
}

} // namespace

Html traffic_chart(const Timeline &timeline) {
    Html keys;
    for (size_t series = 0; series < Timeline::retransmissions; ++series)
        keys.add("{}", key(series, titles[series]));
    Html strips;
    for (size_t series = Timeline::retransmissions; series < Timeline::series_count; ++series)
        strips.add("{}\n", strip(timeline, series));
    return Html::format(R"(<p class="keys">{}<span>Each bar is {}</span></p>)"
                        "\n"
                        R"(<div class="chart">{}{}<div></div>)"
                        R"(<div class="axis"><span>{}</span><span>{}</span></div></div>)",
                        keys, output::readable_span(timeline.width()), rates(timeline), strips,
                        date_of_bin(timeline, 0), date_of_bin(timeline, timeline.bins().size()));
}

Html round_trip_chart(const Digest &digest) {
    uint64_t peak = 0;
    for (const Digest::TripCounts &counts : digest.trips)
        peak = std::max(peak, *std::max_element(counts.begin(), counts.end()));
    if (peak == 0)
        return Html::format(R"(<p class="note">No segment could be timed.</p>)");

    const auto &limits = Digest::trip_limits;
    Html rows;
    for (size_t i = 0; i <= limits.size(); ++i) {
        const std::string from = output::readable_span(i == 0 ? 0 : limits[i - 1]);
        rows.add("<tr><td>{} {}</td>", from,
                 i < limits.size() ? "to " + output::readable_span(limits[i]) : "or more");
        for (const Direction end : {to_client, to_server}) {
            const uint64_t count = digest.trips[end][i];
            rows.add(R"(<td class="n">{}</td><td class="bar"><i class="s{}" style="width:{:.1f}%">)"
                     "</i></td>",
                     grouped(count), int{opposite(end)},
                     100 * static_cast<double>(count) / static_cast<double>(peak));
        }
        rows.add("</tr>\n");
    }
    return Html::format(R"(<table><tr><th>Mean round trip</th><th colspan="2">To the server</th>)"
                        R"(<th colspan="2">To the client</th></tr>{}</table>)",
                        rows);
}

} // namespace weir::apps::report
