/** Turns a call into the shards that it needs, and runs it there: scopes, fan-out and ordered merge. */
@NullMarked
package io.ringroute.internal.routing;

import org.jspecify.annotations.NullMarked;
