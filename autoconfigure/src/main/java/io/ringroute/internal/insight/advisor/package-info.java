/** Samples the stored data, to size partitions and judge candidate keys. */
@NullMarked
package io.ringroute.internal.insight.advisor;

import org.jspecify.annotations.NullMarked;
