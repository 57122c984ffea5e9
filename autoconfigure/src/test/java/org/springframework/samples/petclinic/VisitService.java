package org.springframework.samples.petclinic;

import io.ringroute.PartitionKey;
import java.util.function.Supplier;

/** An application's bean whose package looks like one of Spring's own. */
public class VisitService {

    public <T> T as(@PartitionKey String tenant, Supplier<T> work) {
        return work.get();
    }
}
