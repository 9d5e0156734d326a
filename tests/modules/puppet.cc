// A stage that does what each request tells it to.
//
// Its first argument is its name. The request's field of that name holds orders such as
// `request=timer,wait resume=next`, one for each hook. A hook that has several orders takes them in
// turn, and repeats the last. Where there is no HTTP, the second argument holds the orders. It prints
// a line for each hook. The tests patch `version` to make further modules.
#include <weir/proxy.hh>

#include <cstdio>
#include <map>
#include <sstream>
#include <thread>

using namespace weir::proxy;

/// Two modules share a type only if it is outside their unnamed namespaces.
struct Trail {
    std::string names;
};

namespace {

const char *const volatile version = "puppet-A";

struct Visits {
    unsigned count = 0;
};

struct Script {
    std::map<std::string, std::vector<std::string>> orders;
    Answer answer;
    std::string result;
};

std::string upper(std::string text) {
    for (char &letter : text)
        letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    return text;
}

class Puppet : public Stage<Script> {
  public:
    explicit Puppet(StageContext &context) : _context(context), _name(context.arguments().at(0)) {
        if (std::string_view(version).back() == '!')
            throw std::runtime_error("this version cannot start");
    }

    Step request(Exchange &x, Script &script) override {
        const auto *head = x.find_head<HttpRequest>();
        std::istringstream words(head ? head->headers.joined(_name) : _context.arguments().at(1));
        for (std::string hook, order; std::getline(words >> std::ws, hook, '=') && words >> order;)
            script.orders[hook].push_back(order);
        x.meta<Trail>().names += _name;
        return obey(x, script, "request");
    }
    Step reply(Exchange &x, Script &script) override { return obey(x, script, "reply"); }
    Step body(Exchange &x, Script &script, Direction way, Slices &bytes, bool last) override {
        return obey(x, script, way == Direction::request ? "upload" : "download", &bytes, last);
    }
    Step resume(Exchange &x, Script &script) override { return obey(x, script, "resume"); }
    void done(Exchange &x, Script &script) override {
        obey(x, script, x.was_cut() ? "cut" : "done");
    }
    void members_changed(Pool &pool) override {
        std::string line = "members of " + pool.name() + ":";
        for (const std::string &server : pool.servers())
            line += " " + server;
        print(line + ".");
    }
    void tick() override {
        if (++_ticks == 2)
            throw std::runtime_error("the second tick");
        if (_ticks == 3)
            print("goes on ticking");
    }

  private:
    void print(const std::string &line) const {
        std::fprintf(stderr, "%s: %s\n", _name.c_str(), line.c_str());
    }

    Step obey(Exchange &x, Script &script, const std::string &hook, Slices *bytes = nullptr,
              bool last = false) {
        print("hook " + hook);
        std::vector<std::string> &orders = script.orders[hook];
        std::istringstream words(orders.empty() ? "" : orders.front());
        if (orders.size() > 1)
            orders.erase(orders.begin());
        for (std::string word; std::getline(words, word, ',');) {
            const size_t colon = std::min(word.find(':'), word.size());
            const std::string verb = word.substr(0, colon);
            const std::string value = word.substr(std::min(colon + 1, word.size()));
            if (const std::optional<Step> step = step_of(x, script, verb, value))
                return *step;
            if (verb == "upper" && bytes)
                *bytes = Slices(upper(bytes->text()));
            else if (verb == "append" && bytes)
                bytes->append(last ? value : "");
            else if (verb == "drop" && bytes)
                bytes->clear();
            else
                act(x, script, verb, value);
        }
        return Step::next();
    }

    std::optional<Step> step_of(Exchange &x, Script &script, const std::string &verb,
                                const std::string &value) {
        if (verb == "next")
            return Step::next(value.empty() ? 0 : std::stoul(value));
        if (verb == "wait")
            return Step::wait();
        if (verb == "gather")
            return Step::gather(std::stoul(value));
        if (verb == "refuse")
            return Step::reply(std::stoul(value));
        if (verb == "abort")
            return Step::abort();
        if (verb == "tell")
            return respond(x, 200, fact(x, script, value));
        if (verb == "message")
            return x.answer(x.make<ReplyMessage>(Slices(value + "\n")), {});
        return std::nullopt;
    }

    std::string fact(Exchange &x, const Script &script, const std::string &name) {
        if (name == "upload" || name == "download") {
            const Direction way = name == "upload" ? Direction::request : Direction::reply;
            return (x.is_gathered(way) ? "all " : "part ") + x.gathered(way).text();
        }
        if (name == "answer")
            return std::to_string(script.answer.status) + " " + script.answer.body;
        if (name == "trail")
            return x.meta<Trail>().names;
        if (name == "visits")
            return std::to_string(++x.connection<Visits>().count);
        if (name == "ports")
            return std::to_string(x.client_address().port) + " " +
                   std::to_string(x.local_address().port);
        if (name == "setting")
            return _context.setting("colour").value_or("unset");
        return name == "version" ? version : script.result;
    }

    void act(Exchange &x, Script &script, const std::string &verb, const std::string &value) {
        if (verb == "timer")
            x.set_timer(std::stol(value) * weir::millisecond);
        else if (verb == "want")
            x.want_body(value == "upload" ? Direction::request : Direction::reply);
        else if (verb == "unsize" && value == "upload")
            x.head<HttpRequest>().length.reset();
        else if (verb == "unsize")
            x.head<HttpReply>().length.reset();
        else if (verb == "leave")
            x.leave();
        else if (verb == "target")
            x.head<HttpRequest>().set_target(value);
        else if (verb == "split")
            x.head<HttpRequest>().headers.add("A", "b\r\nC: d");
        else if (verb == "pool")
            x.set_pool(_context.pool(value));
        else if (verb == "server")
            x.set_server(value);
        else if (verb == "call")
            call(x, script, value);
        else if (verb == "offload")
            offload(x, script, value);
        else if (verb == "throw" && value == "int")
            throw 1;
        else
            throw std::runtime_error("it was told to " + verb);
    }

    void call(Exchange &x, Script &script, const std::string &target) {
        Call request;
        request.method = "POST";
        request.target = target;
        request.body = "asked";
        request.timeout = 500 * weir::millisecond;
        x.call(_context.pool("web"), request, script.answer);
    }

    /// The job takes so many milliseconds, and throws if that is no number.
    static void offload(Exchange &x, Script &script, const std::string &time) {
        const auto job = [time, home = std::this_thread::get_id()] {
            std::this_thread::sleep_for(std::chrono::milliseconds(std::stol(time)));
            std::fprintf(stderr, "the job of %s has ended\n", version);
            return std::string(std::this_thread::get_id() == home ? "here" : "elsewhere");
        };
        x.offload(job, script.result);
    }

    StageContext &_context;
    std::string _name;
    unsigned _ticks = 0;
};

} // namespace

WEIR_STAGE(Puppet);
