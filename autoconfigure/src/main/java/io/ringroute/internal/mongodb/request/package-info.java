/** One use of the driver, as data. */
@NullMarked
package io.ringroute.internal.mongodb.request;

import org.jspecify.annotations.NullMarked;
