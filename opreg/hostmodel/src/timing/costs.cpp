#include "costs.h"

#include <locale.h>
#include <stdlib.h>

#include <algorithm>

namespace opreg::host::timing {
namespace {

constexpr double kMostCost = 1e10;

struct Field {
    const char* name;
    double Costs::*value;
};

#define OPREG_COST_FIELD(name) {#name, &Costs::name},
constexpr Field kFields[] = {OPREG_COST_NAMES(OPREG_COST_FIELD)};
#undef OPREG_COST_FIELD

// Times are divided by these.
constexpr double Costs::*kDivisors[] = {
    &Costs::megahertz,    &Costs::hbm_rate,       &Costs::l2_rate,        &Costs::bank_groups,
    &Costs::bank_span,    &Costs::l0a_rate,       &Costs::l0b_rate,       &Costs::local_rate,
    &Costs::ub_read_rate, &Costs::straddle_bytes, &Costs::l1_read_rate,   &Costs::miss_rate,
    &Costs::write_rate,   &Costs::fixpipe_rate,   &Costs::register_issue, &Costs::nz_read_rate};

}  // namespace

std::string Costs::Update(const std::string& pairs)
{
    static const locale_t kPlain = newlocale(LC_ALL_MASK, "C", nullptr);
    for (size_t begin = 0, end = 0; begin < pairs.size(); begin = end + 1) {
        end = std::min(pairs.find(',', begin), pairs.size());
        const std::string pair = pairs.substr(begin, end - begin), name = pair.substr(0, pair.find('='));
        const Field* field =
            std::find_if(std::begin(kFields), std::end(kFields), [&](const Field& each) { return name == each.name; });
        if (field == std::end(kFields)) {
            return "there is no cost \"" + name + "\"; opreg/hardware/costs.py has their names";
        }
        const char* text = pair.c_str() + std::min(name.size() + 1, pair.size());
        char* rest = nullptr;
        const double value = strtod_l(text, &rest, kPlain);
        const int least = std::count(std::begin(kDivisors), std::end(kDivisors), field->value);
        if (rest == text || *rest != 0 || !(value >= least && value <= kMostCost)) {
            return "\"" + pair + "\" must give a number from " + std::to_string(least) + " to 1e10";
        }
        this->*field->value = value;
    }
    return "";
}

}  // namespace opreg::host::timing
