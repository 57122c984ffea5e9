/** Turns a call into the shards that it needs, admits it, and runs it there. */
@NullMarked
package io.ringroute.internal.routing;

import org.jspecify.annotations.NullMarked;
