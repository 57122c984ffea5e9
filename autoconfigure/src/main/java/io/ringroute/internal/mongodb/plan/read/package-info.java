/** Plans finds, counts and {@code distinct}. */
@NullMarked
package io.ringroute.internal.mongodb.plan.read;

import org.jspecify.annotations.NullMarked;
