/** Plans schema changes, listings and commands. */
@NullMarked
package io.ringroute.internal.mongodb.plan.command;

import org.jspecify.annotations.NullMarked;
