#include "model/estimate.h"

#include "model/tally.h"

#include <math.h>

/* A report has thousands of entries. At four standard deviations, chance flags one in 15,000. */
#define LEAST_SIGNIFICANCE 4.0
/* With enough samples, even the drift of a machine between two runs would be significant. */
#define LEAST_CHANGE 0.05
#define DEVIATIONS_IN_AN_ERROR 1.96

void estimate_add(Estimate *sum, const Estimate *more)
{
    sum->value = add_saturating(sum->value, more->value);
    sum->base = add_saturating(sum->base, more->base);
    sum->variance += more->variance;
    sum->noise += more->noise;
    sum->base_noise += more->base_noise;
}

int64_t estimate_error(const Estimate *estimate)
{
    return llround(fmin(DEVIATIONS_IN_AN_ERROR * sqrt((double)estimate->variance), 0x1p62));
}

double estimate_share_error(double share, double part_variance, double whole_variance)
{
    double rest_variance = fmax(whole_variance - part_variance, 0);
    return DEVIATIONS_IN_AN_ERROR * sqrt(part_variance * (1 - share) * (1 - share) + rest_variance * share * share);
}

static double deviance(double value, double unit, double expected)
{
    return value > 0 ? 2 * value / unit * log(value / expected) : 0;
}

/* A likelihood-ratio test of two Poisson counts, which holds for few samples and for unequal intervals too. */
double estimate_significance(const Estimate *estimate, double base_coarseness)
{
    double value = (double)estimate->value, base = (double)estimate->base;
    double unit = value > 0 ? estimate->noise / value : 0, base_unit = base > 0 ? estimate->base_noise / base : 0;
    unit = unit > 0 ? unit : base_unit / base_coarseness;
    base_unit = base_unit > 0 ? base_unit : unit * base_coarseness;
    double expected = (value / unit + base / base_unit) / (1 / unit + 1 / base_unit);
    return sqrt(fmax(deviance(value, unit, expected) + deviance(base, base_unit, expected), 0));
}

bool estimate_is_significant(const Estimate *estimate, double base_coarseness)
{
    return fabs((double)(estimate->value - estimate->base)) >=
               LEAST_CHANGE * (double)MAX(estimate->value, estimate->base) &&
           estimate_significance(estimate, base_coarseness) >= LEAST_SIGNIFICANCE;
}

double estimate_rank(const Estimate *estimate, double base_coarseness)
{
    if (base_coarseness == 0)
        return (double)estimate->value;
    double significance = estimate_significance(estimate, base_coarseness);
    return estimate_is_significant(estimate, base_coarseness) ? significance : 1 - 1 / (1 + significance);
}
