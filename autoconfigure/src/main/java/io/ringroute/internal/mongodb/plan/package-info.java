/** A plan, the steps that all planners share, and a plan's execution. Each folder below plans one kind of call. */
@NullMarked
package io.ringroute.internal.mongodb.plan;

import org.jspecify.annotations.NullMarked;
