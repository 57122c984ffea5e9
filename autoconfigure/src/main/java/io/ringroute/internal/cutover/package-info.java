/** An instance's side of a cut-over: calls lock their routes, and wait while their data changes shards. */
@NullMarked
package io.ringroute.internal.cutover;

import org.jspecify.annotations.NullMarked;
