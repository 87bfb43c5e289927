/* estimate.h: a value that comes from samples, how far it may be off, and whether it differs from a base by more
 * than chance. docs/reports.md has the method, and web/estimate.js does the same for the viewer. Pure functions. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Estimates of disjoint sets of samples add up, field by field. */
typedef struct {
    int64_t value, base;
    float variance; /* of the value, by the luck of sampling */
    /* The variance from one run to the next, if things happen at random. An exactly timed wait has that too. */
    float noise, base_noise;
} Estimate;

void estimate_add(Estimate *sum, const Estimate *more);
/* The truth is within this much of the value 19 times out of 20. */
int64_t estimate_error(const Estimate *estimate);
/* The same for the share that a part has of a whole, times that whole. */
double estimate_share_error(double share, double part_variance, double whole_variance);
/* The change in standard deviations. base_coarseness is what a sample weighs in the base, over what it weighs now. */
double estimate_significance(const Estimate *estimate, double base_coarseness);
bool estimate_is_significant(const Estimate *estimate, double base_coarseness);
/* For sorting, highest first: the significance, with all noise after the rest; with a coarseness of 0, the value. */
double estimate_rank(const Estimate *estimate, double base_coarseness);
