/** The routed data source: a connection that picks its shard at each statement, and binds a transaction to one. */
@NullMarked
package io.ringroute.internal.jdbc.routing;

import org.jspecify.annotations.NullMarked;
