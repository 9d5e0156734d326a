#include "apps/report/page.hh"

#include <functional>

#include "apps/report/charts.hh"
#include "apps/report/style.hh"

namespace weir::apps::report {
namespace {

constexpr size_t max_rows = 10;

std::string size_of(uint64_t bytes) {
    return output::readable_amount(static_cast<double>(bytes), "B");
}

double percent(uint64_t part, uint64_t whole) {
    return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

Html tile(std::string_view title, std::string_view value, std::string_view remark = {}) {
    return Html::format("<div><dt>{}</dt><dd>{}<small>{}</small></dd></div>\n", title, value,
                        remark);
}

Html card(std::string_view title, const Html &content) {
    return Html::format("<section><h3>{}</h3>\n{}</section>\n", title, content);
}

Html note(std::string_view text) {
    return Html::format(R"(<p class="note">{}</p>)", text);
}

/// `bdi` keeps right-to-left marks in the text from reordering the text around it.
Html text_cell(std::string_view text) {
    constexpr size_t longest_endpoint = 47; // an address and port must not wrap
    return Html::format(R"(<td class="{}"><bdi>{}</bdi></td>)",
                        text.size() > longest_endpoint ? "long" : "short", text);
}

/// What the columns of a ranking hold.
struct Layout {
    std::string_view key;
    std::string_view count; ///< empty leaves the column out
    std::string_view weight;
    std::string (*show_weight)(uint64_t);
    int colour;
};

template <typename Key, typename Name>
Html table_of(const Ranking<Key> &ranking, const Layout &layout, Name &&name_of) {
    if (ranking.total() == 0)
        return note("None.");
    Html table = Html::format(R"(<table><tr><th>{}</th><th class="n">{}</th><th class="n">{}</th>)"
                              R"(<th class="n">Share</th><th></th></tr>)",
                              layout.key, layout.count, layout.weight);
    uint64_t max_error = 0;
    for (const auto &[key, entry] : ranking.top(max_rows)) {
        const double share = percent(entry.weight, ranking.total());
        table.add(R"(<tr>{}<td class="n">{}</td><td class="n">{}</td><td class="n">{:.1f}%</td>)"
                  R"(<td class="bar"><i class="s{}" style="width:{:.1f}%"></i></td></tr>)"
                  "\n",
                  text_cell(name_of(key)), layout.count.empty() ? "" : grouped(entry.count),
                  layout.show_weight(entry.weight), share, layout.colour, share);
        max_error = std::max(max_error, entry.max_error);
    }
    table.add("</table>");
    if (ranking.floor() != 0)
        table.add("{}", note(fmt::format("There were too many to keep them all. A row may be short "
                                         "by {}, and one that is missing by {}.",
                                         layout.show_weight(max_error),
                                         layout.show_weight(ranking.floor()))));
    else if (ranking.size() > max_rows)
        table.add("{}",
                  note(fmt::format("The first {} of {}.", max_rows, grouped(ranking.size()))));
    return table;
}

Html overview(const Digest &digest) {
    const auto &totals = digest.totals;
    const Time span = digest.last_time - digest.first_time;
    const double bits = 8 * static_cast<double>(totals[Digest::bytes]);
    const std::string rate =
        span == 0 ? ""
                  : output::readable_amount(bits * second / static_cast<double>(span),
                                            "bit/s on average");
    return Html::format(
        "{}<dl>{}{}{}{}{}</dl>\n",
        note(date_of(digest.first_time) + " to " + date_of(digest.last_time) + " UTC"),
        tile("Duration", output::readable_span(span)),
        tile("Traffic", size_of(totals[Digest::bytes]), rate),
        tile("Packets", grouped(totals[Digest::packets])),
        tile("Flows", grouped(totals[Digest::flows])),
        tile("Alerts", grouped(digest.topics.total())));
}

Html talkers(const Digest &digest) {
    const auto by_bytes = [](std::string_view key) {
        return Layout{key, "Flows", "Bytes", size_of, 1};
    };
    const auto host = std::mem_fn(&output::Endpoint::text);
    const auto application = [](const std::string &name) {
        return name.empty() ? "(unknown)" : name;
    };
    const auto service = [](const Service &of) {
        return output::readable_protocol(of.first) +
               (of.second ? fmt::format(" {}", *of.second) : "");
    };
    return Html::format(
        R"(<h2>Top talkers and applications</h2><div class="cards">{}{}{}{}</div>)",
        card("Clients", table_of(digest.hosts[to_server], by_bytes("Address"), host)),
        card("Servers", table_of(digest.hosts[to_client], by_bytes("Address"), host)),
        card("Applications", table_of(digest.applications, by_bytes("Protocol"), application)),
        card("Server ports", table_of(digest.services, by_bytes("Port"), service)));
}

Html errors(const Digest &digest) {
    Ranking<std::string_view> ranking;
    for (size_t i = 0; i < anomaly_count; ++i)
        if (digest.anomalies[i] != 0)
            ranking.add(name_of(static_cast<Anomaly>(i)), digest.anomalies[i]);
    return table_of(ranking, {"Error", "", "Count", grouped, Timeline::gaps},
                    [](std::string_view name) { return name; });
}

Html health(const Digest &digest) {
    const auto &totals = digest.totals;
    const auto share = [&](std::string_view title, Digest::Total part, Digest::Total whole) {
        return tile(title, grouped(totals[part]),
                    fmt::format("{:.2f}% of {}", percent(totals[part], totals[whole]),
                                whole == Digest::segments ? "segments" : "connections"));
    };
    const Layout lossy{"Server", "Flows", "Segments", grouped, Timeline::retransmissions};
    return Html::format(
        R"(<h2>TCP health</h2><dl>{}{}{}{}{}{}</dl><div class="cards">{}{}{}</div>)",
        tile("Connections", grouped(totals[Digest::connections]),
             grouped(totals[Digest::unanswered]) + " unanswered"),
        share("Reset", Digest::reset, Digest::connections),
        share("Retransmissions", Digest::retransmissions, Digest::segments),
        share("Reordered", Digest::reordered, Digest::segments),
        tile("Zero windows", grouped(totals[Digest::zero_windows])),
        tile("Gaps", grouped(digest.anomalies[static_cast<size_t>(Anomaly::gap)]),
             size_of(totals[Digest::gap_bytes]) + " never seen"),
        card("Connections by round trip from the monitor", round_trip_chart(digest)),
        card("Retransmissions in both directions, by server",
             table_of(digest.lossy_servers, lossy, std::mem_fn(&output::Endpoint::text))),
        card("Errors in the traffic or its capture", errors(digest)));
}

Html alerts(const Digest &digest) {
    if (digest.first_alerts.empty())
        return Html::format("<h2>Alerts</h2><section>{}</section>", note("None."));
    Html rows;
    for (const auto &[time, ends, topic] : digest.first_alerts)
        rows.add("<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td>{}</tr>\n", date_of(time, true),
                 ends ? ends->first.text() : "", ends ? ends->second.text() : "", topic.severity,
                 text_cell(topic.message));
    const auto signature = [](const Topic &topic) {
        return fmt::format("[{}:{}] {}", topic.gid, topic.id, topic.message);
    };
    const Layout by_count{"Signature", "", "Alerts", grouped, Timeline::alerts};
    return Html::format(
        R"(<h2>Alerts</h2>{}<div class="cards">{}</div>)",
        card("By signature", table_of(digest.topics, by_count, signature)),
        card(digest.topics.total() > digest.first_alerts.size()
                 ? fmt::format("The first {}", digest.first_alerts.size())
                 : "In order",
             Html::format("<table><tr><th>Time</th><th>From</th><th>To</th><th>Severity</th>"
                          "<th>Signature</th></tr>{}</table>",
                          rows)));
}

Html body(const Digest &digest) {
    if (digest.totals[Digest::packets] == 0)
        return note("No packets.");
    return Html::format("{}<h2>Traffic over time</h2><section>{}</section>\n{}\n{}\n{}",
                        overview(digest), traffic_chart(digest.timeline), talkers(digest),
                        health(digest), alerts(digest));
}

} // namespace

std::string page_of(const Digest &digest, std::string_view title) {
    return Html::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style></head>
<body><h1><bdi>{0}</bdi></h1>
{2}
</body></html>
)",
                        title, Html::verbatim(style_sheet), body(digest))
        .markup();
}

} // namespace weir::apps::report
