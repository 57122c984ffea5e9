/** What one frozen shard costs the tenants of the others. */
@NullMarked
package io.ringroute.benchmarks.outage;

import org.jspecify.annotations.NullMarked;
