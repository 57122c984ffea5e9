/** Spring Data's factories and template, over the routed driver. */
@NullMarked
package io.ringroute.internal.mongodb.spring;

import org.jspecify.annotations.NullMarked;
