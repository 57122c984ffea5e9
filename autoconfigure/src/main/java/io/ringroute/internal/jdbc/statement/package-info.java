/** The statements of hand-written SQL, which choose their shards when they are executed. Start at {@code Planner}. */
@NullMarked
package io.ringroute.internal.jdbc.statement;

import org.jspecify.annotations.NullMarked;
