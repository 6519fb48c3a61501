// Decimal numbers within bounds, that are multiples of one step and of none of some others.
//
// A state keeps how many digits came, how they compare with each bound's, and their remainder. Fix
// how many digits the finished number has before and after the point: the digits still free then
// range over an interval of integers, and whether that holds a fitting multiple is arithmetic. So
// no state is searched for, however large the step.
//
// Bounds are held to one more decimal place than any input has. That last place stands for all
// later digits together: 0 if they are all zero. An exclusive bound becomes an inclusive one there.
#include <bit>
#include <numeric>

#include "lexeme/machine.h"

namespace mw {
namespace {

using Digits = std::vector<u8>;

constexpr std::string_view kCharacters = "0123456789-.";
// An interval of this many free digits holds every remainder.
constexpr u32 kModulusDigits = 20;
// More significant digits than these do not change the double that a number rounds to.
constexpr u32 kDoubleDigits = 20;

struct Bound {
  bool present, negative, exclusive;
  u32 places;
  Words digits;

  bool is_zero() const {
    return std::ranges::all_of(digits, [](u32 digit) { return digit == 0; });
  }
};

struct Magnitude {
  u32 whole = 1;  // digits before the point
  Digits digits;
};

// The magnitudes that may follow one sign.
struct Side {
  bool possible = true;
  Magnitude low;
  std::optional<Magnitude> high;
};

enum Phase : u32 { kStart, kSigned, kZero, kWhole, kPoint, kFraction };
enum Order : u32 { kBelow, kLevel, kAbove };

struct State {
  Phase phase = kStart;
  u32 negative = 0;
  u32 whole = 0;
  u32 fraction = 0;
  Order to_low = kLevel;
  Order to_high = kLevel;
  u32 off_grid = 0;  // a digit finer than every step is not zero
  u32 remainder_high = 0;
  u32 remainder_low = 0;

  u64 remainder() const { return pack(remainder_high, remainder_low); }
};
using StateWords = std::array<u32, sizeof(State) / sizeof(u32)>;

Order compare(Order so_far, u32 digit, u32 other) {
  return so_far != kLevel ? so_far : digit < other ? kBelow : digit > other ? kAbove : kLevel;
}

// False on overflow.
bool increment(Digits& digits) {
  for (auto digit = digits.rbegin(); digit != digits.rend(); *digit++ = 0) {
    if (++*digit < 10) return true;
  }
  return false;
}

class NumberMachine final : public Machine {
 public:
  NumberMachine(CodeReader code, const CharSet& usable) {
    integer_ = code.next() != 0;
    max_digits_ = code.next();
    step_places_ = code.next();
    for (u32 count = code.next(); count > 0; --count) {
      const u32 high = code.next();
      steps_.push_back(pack(high, code.next()));
      if (steps_.back()) modulus_ = std::lcm(modulus_, steps_.back());
    }
    if (steps_.empty()) throw Misuse("the intermediate form has a malformed number");
    const auto read_bound = [&] {
      const Words head = code.take(5);
      return Bound{head[0] != 0, head[1] != 0, head[2] != 0, head[3], code.take(head[4])};
    };
    const Bound low = read_bound();
    const Bound high = read_bound();
    places_ = std::max({step_places_, low.places, high.places});
    Meter::spend(places_);
    sides_ = {side(low, high, false), side(high, low, true)};

    std::vector<CharSet> sets;
    for (const char character : kCharacters) sets.push_back({{u32(character), u32(character)}});
    std::vector<std::vector<ClassId>> members;
    partition = Partition::refine(usable, sets, false, members);
  }

  StateKey start() override { return key_of({}); }

  bool step(Words key, ClassId on, StateKey& next) override {
    State state = state_of(key);
    if (!advance(state, partition.spans[on].first)) return false;
    next = key_of(state);
    return true;
  }

  Outlook outlook(Words key) override {
    const u32 least = shortest(state_of(key));
    return {least == 0, least, kUnbounded, has_all_characters()};
  }

  // A sign, digits to reach the lower bound and then a multiple, and a fraction that changes the
  // double.
  std::optional<Cost> detour() const override {
    const Cost any_number = Cost{max_digits_} + 2;
    if (!has_all_characters()) return any_number;
    const Cost whole = std::max(sides_[0].low.whole, sides_[1].low.whole);
    const Cost fraction = integer_ ? 0 : places_ + kDoubleDigits;
    return std::min(any_number, 2 + whole + std::to_string(modulus_).size() + fraction);
  }
  std::size_t bytes() const override { return sizeof(*this) + 4 * places_; }

 private:
  bool has_all_characters() const { return partition.sizes.size() == kCharacters.size(); }

  static State state_of(Words key) {
    StateWords words;
    std::ranges::copy(key, words.begin());
    return std::bit_cast<State>(words);
  }

  static StateKey key_of(const State& state) {
    const auto words = std::bit_cast<StateWords>(state);
    return {words.begin(), words.end()};
  }

  Magnitude magnitude(Words digits, u32 places) const {
    Magnitude result;
    if (digits.size() <= places) result.digits.resize(places + 1 - digits.size());
    for (const u32 digit : digits) result.digits.push_back(static_cast<u8>(digit));
    result.whole = size32(result.digits) - places;
    result.digits.resize(result.whole + places_ + 1);
    return result;
  }

  // `near` is the bound on the side of zero.
  Side side(const Bound& near, const Bound& far, bool negative) const {
    Side result{true, magnitude({}, 0), std::nullopt};
    if (near.present && (near.negative == negative || near.is_zero())) {
      result.low = magnitude(near.digits, near.places);
      result.low.digits.back() = near.exclusive;
    }
    if (!far.present) return result;
    result.possible = far.is_zero() ? !far.exclusive : far.negative == negative;
    Magnitude& high = result.high.emplace(magnitude(far.digits, far.places));
    if (result.possible && far.exclusive) {
      auto digit = high.digits.rbegin();
      for (; *digit == 0; ++digit) *digit = 9;
      --*digit;
      if (high.whole > 1 && high.digits[0] == 0) {
        high.digits.erase(high.digits.begin());
        --high.whole;
      }
    }
    return result;
  }

  // How the digits compare with the bounds if `whole` of them stand before the point.
  std::pair<Order, Order> settle(const State& state, u32 whole) const {
    const Side& side = sides_[state.negative];
    const auto by_length = [&](u32 other, Order order) {
      return whole == other ? order : whole < other ? kBelow : kAbove;
    };
    return {by_length(side.low.whole, state.to_low),
            side.high ? by_length(side.high->whole, state.to_high) : kBelow};
  }

  bool advance(State& state, u32 character) const {
    if (character == '-') {
      state.negative = 1;
      return std::exchange(state.phase, kSigned) == kStart;
    }
    if (character == '.') {
      if (integer_ || (state.phase != kZero && state.phase != kWhole)) return false;
      state.phase = kPoint;
      std::tie(state.to_low, state.to_high) = settle(state, state.whole);
      return true;
    }
    const Side& side = sides_[state.negative];
    if (state.phase == kZero || !side.possible || state.whole + state.fraction == max_digits_)
      return false;
    const u32 digit = character - '0';
    const bool in_fraction = state.phase >= kPoint;
    const bool in_last_place = in_fraction && state.fraction >= places_;
    if (!in_last_place || digit != 0) {
      const u32 at = state.whole + std::min(state.fraction, places_);
      const auto against = [&](Order so_far, const Magnitude& bound) {
        if (!in_fraction && at >= bound.whole) return kAbove;
        if (so_far != kLevel) return so_far;
        return in_last_place ? (bound.digits[at] == 9 ? kBelow : kAbove)
                             : compare(so_far, digit, bound.digits[at]);
      };
      state.to_low = against(state.to_low, side.low);
      if (side.high) state.to_high = against(state.to_high, *side.high);
    }
    if (!in_fraction || state.fraction < step_places_) {
      const u64 remainder = (state.remainder() * 10 + digit) % modulus_;
      state.remainder_high = static_cast<u32>(remainder >> 32);
      state.remainder_low = static_cast<u32>(remainder);
    } else if (digit != 0 && (steps_[0] || steps_.size() > 1)) {
      state.off_grid = 1;
    }
    ++(in_fraction ? state.fraction : state.whole);
    state.phase = in_fraction ? kFraction : state.whole == 1 && digit == 0 ? kZero : kWhole;
    return !(state.off_grid && steps_[0]);
  }

  u32 shortest(const State& state) const {
    u32 best = kUnbounded;
    if (state.phase <= kSigned) {
      for (const char character : kCharacters) {
        State next = state;
        const u32 rest = advance(next, u32(character)) ? shortest(next) : kUnbounded;
        if (rest != kUnbounded) best = std::min(best, rest + 1);
      }
      return best;
    }
    const Side& side = sides_[state.negative];
    const bool can_grow = state.phase == kWhole;
    const u32 first = can_grow ? std::max(state.whole, side.low.whole) : state.whole;
    const u32 last = can_grow ? std::min({first + kModulusDigits, max_digits_,
                                          side.high ? side.high->whole : kUnbounded})
                              : first;
    for (u32 whole = first; whole <= last && whole - state.whole < best; ++whole) {
      // More decimal places never hurt, since they can be zeros.
      u32 fewest = std::max<u32>(state.fraction, state.phase == kPoint);
      u32 most =
          integer_ ? 0 : std::min(std::max(places_, state.fraction) + 1, max_digits_ - whole);
      if (fewest > most) continue;
      if (!can_finish(state, whole, fewest)) {
        if (!can_finish(state, whole, most)) continue;
        while (fewest < most) {
          const u32 middle = (fewest + most) / 2;
          can_finish(state, whole, middle) ? most = middle : fewest = middle + 1;
        }
      }
      const bool adds_point = fewest > 0 && state.phase < kPoint;
      best = std::min(best, whole - state.whole + adds_point + fewest - state.fraction);
    }
    return best;
  }

  // Whether some number with these counts of digits continues the state.
  bool can_finish(const State& state, u32 whole, u32 fraction) const {
    const Side& side = sides_[state.negative];
    const auto [to_low, to_high] = settle(state, whole);
    if (to_low == kBelow || to_high == kAbove) return false;
    if (steps_[0]) fraction = std::max(state.fraction, std::min(fraction, step_places_));
    const u32 begin = state.whole + std::min(state.fraction, places_);
    const u32 end = whole + (fraction > state.fraction ? std::min(fraction, places_ + 1)
                                                       : std::min(fraction, places_));
    Meter::spend(4 + (whole + places_) / 8);

    Digits least(end - begin);
    if (to_low == kLevel) {
      const auto bound = side.low.digits.begin();
      least.assign(bound + begin, bound + end);
      const bool rounds_up =
          std::any_of(bound + end, side.low.digits.end(), [](u8 digit) { return digit != 0; });
      if (rounds_up && !increment(least)) return false;
    }
    u64 width = 0;  // the interval's, until it is past the modulus
    u64 remainder = state.remainder();
    bool off_grid = state.off_grid != 0;
    for (u32 at = begin; at < end; ++at) {
      const u32 digit = least[at - begin];
      const u32 greatest = to_high == kLevel ? side.high->digits[at] : 9;
      if (width == 0 && greatest < digit) return false;
      width = std::min(width * 10 + greatest - digit, modulus_ + 1);
      if (at < whole + step_places_) {
        remainder = (remainder * 10 + digit) % modulus_;
      } else {
        off_grid |= digit != 0;
      }
    }
    const bool free_off_grid = end > begin && end > whole + step_places_ && width > 0;
    if (!steps_[0] && (off_grid || free_off_grid)) return true;
    return has_multiple(remainder, width, step_places_ - std::min(fraction, step_places_));
  }

  // Whether one of start, ..., start + width fits the steps once `zeros` zeros are appended.
  bool has_multiple(u64 start, u64 width, u32 zeros) const {
    const auto reduce = [&](u64 step) {
      for (u32 i = 0; i < zeros && std::gcd(step, u64{10}) > 1; ++i)
        step /= std::gcd(step, u64{10});
      return step;
    };
    const u64 step = steps_[0] ? reduce(steps_[0]) : 1;
    std::vector<u64> avoided(steps_.size() - 1);
    std::transform(steps_.begin() + 1, steps_.end(), avoided.begin(), reduce);
    if (std::ranges::any_of(avoided, [&](u64 other) { return step % other == 0; })) return false;
    for (u64 offset = (step - start % step) % step; offset <= width; offset += step) {
      if (std::ranges::none_of(avoided, [&](u64 other) { return (start + offset) % other == 0; }))
        return true;
      Meter::spend(1);
    }
    return false;
  }

  bool integer_;
  u32 max_digits_;
  u32 step_places_;
  u32 places_;
  std::vector<u64> steps_;  // in units of the last step place; the first is wanted, or 0
  u64 modulus_ = 1;
  std::array<Side, 2> sides_;
};

}  // namespace

std::unique_ptr<Machine> make_number_machine(CodeReader code, const CharSet& usable) {
  return std::make_unique<NumberMachine>(code, usable);
}

}  // namespace mw
