// Compares the cache of NFS with a model of a server, whose calls and replies overtake each other.
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "proxy/nfs/cache.hh"

namespace weir::proxy::nfs::model_test {
namespace {

constexpr uint32_t owner = 7;
constexpr std::string_view folder = "d";

struct Order {
    Procedure procedure;
    uint32_t uid;
    std::string handle;
    std::string name;
    std::string new_name;
    uint32_t offset;
    std::string data;

    /// The cache reads no more of a SETATTR, CREATE, RENAME or LINK than this has.
    Call call() const {
        XdrWriter out;
        out.word(1).word(0).word(2).word(100003).word(3).word(static_cast<uint32_t>(procedure));
        out.word(1).opaque(XdrWriter().hyper(0).word(uid).word(uid).word(0).bytes).hyper(0);
        out.opaque(handle);
        if (procedure == Procedure::access)
            out.word(Rights::read);
        else if (procedure == Procedure::read || procedure == Procedure::write)
            out.hyper(offset).word(data.size()).word(2).opaque(data);
        else
            out.opaque(name);
        return {out.bytes, Endpoint()};
    }
};

/// One folder of files. SETATTR takes away or gives back the right of others to read.
class ModelServer {
  public:
    std::string serve(const Order &order) {
        if (_files.count(order.handle) == 0)
            return failure();
        Inode &file = _files[order.handle];
        const bool may_read = order.uid == owner || file.is_public;
        const std::string before = Attributes(attributes(order.handle)).version();
        const std::string child = _names.count(order.name) != 0 ? _names[order.name] : "";
        XdrWriter out = begin_reply(order.call());
        switch (order.procedure) {
        case Procedure::getattr:
            return out.fixed(attributes(order.handle)).bytes;
        case Procedure::access:
            return out.optional(attributes(order.handle)).word(may_read ? Rights::read : 0).bytes;
        case Procedure::lookup:
            if (child.empty())
                return failure();
            return out.opaque(child).optional(attributes(child)).optional(attributes(folder)).bytes;
        case Procedure::read: {
            const size_t start = std::min<size_t>(order.offset, file.data.size());
            const std::string data = file.data.substr(start, order.data.size());
            out.optional(attributes(order.handle)).word(data.size());
            out.word(start + data.size() == file.data.size()).opaque(data);
            return may_read ? out.bytes : failure();
        }
        case Procedure::write:
            file.data.resize(std::max(file.data.size(), order.offset + order.data.size()));
            file.data.replace(order.offset, order.data.size(), order.data);
            break;
        case Procedure::setattr:
            file.is_public = !file.is_public;
            break;
        case Procedure::create: {
            const std::string made = child.empty() ? std::to_string(++_last_handle) : child;
            link(order.name, made);
            _files[made].data.clear();
            out.word(1).opaque(made).optional(attributes(made));
            break;
        }
        default:
            if (child.empty() || order.name == order.new_name)
                return failure();
            if (order.procedure != Procedure::remove)
                link(order.new_name, child);
            if (order.procedure != Procedure::link)
                unlink(order.name);
        }
        file.time = ++_time;
        out.optional(before).optional(attributes(order.handle));
        return out.word(order.data.size()).word(2).hyper(1).bytes;
    }

    /// The file of this name, or else the newest, which may be gone.
    std::string handle_of(const std::string &name) const {
        return _names.count(name) != 0 ? _names.at(name) : std::to_string(_last_handle);
    }

  private:
    struct Inode {
        std::string data;
        uint64_t time = 0;
        uint32_t links = 0;
        bool is_public = true;
    };

    static std::string failure() {
        return XdrWriter().word(1).word(1).word(0).hyper(0).word(0).word(2).bytes;
    }
    std::string attributes(std::string_view handle) const {
        const Inode &file = _files.at(std::string(handle));
        XdrWriter out;
        out.word(handle == folder ? 2 : 1).word(file.is_public ? 0644 : 0600).word(file.links);
        out.word(owner).word(owner).hyper(file.data.size()).fixed(std::string(40, 0));
        return out.hyper(file.time).hyper(file.time).bytes;
    }
    void link(const std::string &name, const std::string &handle) {
        ++_files[handle].links;
        _files[handle].time = ++_time;
        unlink(name);
        _names[name] = handle;
    }
    void unlink(const std::string &name) {
        if (const auto entry = _names.extract(name)) {
            _files[entry.mapped()].time = ++_time;
            if (--_files[entry.mapped()].links == 0)
                _files.erase(entry.mapped());
        }
    }

    std::map<std::string, Inode> _files{{std::string(folder), {}}};
    std::map<std::string, std::string> _names;
    uint64_t _time = 0;
    unsigned _last_handle = 0;
};

Order random_order(std::mt19937 &random, const ModelServer &server) {
    using P = Procedure;
    constexpr P reads[] = {P::getattr, P::lookup, P::access, P::read};
    constexpr P changes[] = {P::write,  P::write,  P::write,  P::setattr, P::create,
                             P::create, P::remove, P::rename, P::link};
    const auto letter = [&] { return std::string(1, static_cast<char>('a' + random() % 3)); };
    Order order{};
    const bool is_change = random() % 4 == 0;
    order.procedure = is_change ? changes[random() % std::size(changes)] : reads[random() % 4];
    order.uid = is_change ? owner : owner + random() % 2;
    order.name = letter();
    order.new_name = letter();
    const bool is_in_folder = order.procedure == P::lookup || order.procedure >= P::create;
    order.handle = is_in_folder ? folder : server.handle_of(order.name);
    order.offset = random() % 2 * 2;
    order.data = letter() + letter();
    return order;
}

TEST(ProxyNfsCache, NeverAnswersWithWhatAFinishedChangeHasReplaced) {
    struct Flight {
        Order order;
        Cache::Ticket ticket;
        std::string reply{};
        /// The state of the server in which the call was served.
        size_t state = SIZE_MAX;
    };
    size_t hits = 0;
    for (unsigned seed = 0; seed < 100; ++seed) {
        std::mt19937 random(seed);
        const auto cache = std::make_unique<Cache>(Cache::min_capacity, 600 * second);
        std::vector<ModelServer> states(1);
        std::vector<Flight> flights;
        // Every change up to this state has ended. A later one may not be visible yet.
        size_t confirmed = 0;
        for (int step = 0; step < 1000; ++step) {
            const size_t at = random() % (2 + seed % 5);
            if (at >= flights.size()) {
                Flight flight{random_order(random, states.back()), {}};
                const auto answer = cache->begin(flight.order.call(), 0, flight.ticket);
                const auto gives_it = [&](ModelServer state) {
                    return state.serve(flight.order) == answer;
                };
                ASSERT_TRUE(!answer ||
                            std::any_of(states.begin() + confirmed, states.end(), gives_it))
                    << "seed " << seed << ", step " << step << ", procedure "
                    << static_cast<int>(flight.order.procedure);
                hits += answer.has_value();
                if (!answer)
                    flights.push_back(std::move(flight));
                continue;
            }
            Flight &flight = flights[at];
            const Call call = flight.order.call();
            if (flight.reply.empty()) {
                flight.state = states.size() - 1;
                if (call.effect != Call::Effect::reads)
                    states.push_back(states.back());
                flight.reply = states.back().serve(flight.order);
                continue;
            }
            const bool is_lost = random() % 20 == 0 || call.effect == Call::Effect::changes_any;
            const auto reply = is_lost ? std::nullopt : Reply::parse(flight.reply, call.procedure);
            cache->end(call, reply ? &*reply : nullptr, 0, flight.ticket);
            flights.erase(flights.begin() + at);
            confirmed = states.size() - 1;
            for (const Flight &other : flights)
                if (other.order.call().effect != Call::Effect::reads)
                    confirmed = std::min(confirmed, other.state);
        }
    }
    EXPECT_GT(hits, 1000U);
}

TEST(NfsCache, LearnsNothingWhileAnAbandonedChangeMayStillTakeEffect) {
    const auto cache = std::make_unique<Cache>(Cache::min_capacity, 600 * second);
    ModelServer server;
    const Order look{Procedure::getattr, owner, std::string(folder), "", "", 0, ""};
    const auto is_cached_at = [&](Time now) {
        Cache::Ticket ticket;
        if (cache->begin(look.call(), now, ticket))
            return true;
        const std::string message = server.serve(look);
        const std::optional<Reply> reply = Reply::parse(message, look.procedure);
        cache->end(look.call(), reply ? &*reply : nullptr, now, ticket);
        return false;
    };
    const Call change = Order{Procedure::setattr, owner, std::string(folder), "", "", 0, ""}.call();
    Cache::Ticket ticket;
    cache->begin(change, 0, ticket);

    cache->abandon(change, 0, ticket);

    EXPECT_FALSE(is_cached_at(1 * second));
    EXPECT_FALSE(is_cached_at(2 * second));
    EXPECT_FALSE(is_cached_at(61 * second));
    EXPECT_TRUE(is_cached_at(62 * second));
}

} // namespace
} // namespace weir::proxy::nfs::model_test
