/** Keeps the tenant filter in force above the driver: in Spring Data's templates, repositories and references. */
@NullMarked
package io.ringroute.internal.mongodb.guard;

import org.jspecify.annotations.NullMarked;
