/** Samples collections for the advisor and the stored size. */
@NullMarked
package io.ringroute.internal.mongodb.insight;

import org.jspecify.annotations.NullMarked;
