package io.ringroute.slices.app;

import io.ringroute.Partitions;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
record WhoAmI(Partitions partitions) {

    @GetMapping("/me")
    String me() {
        return partitions.currentKey().orElseThrow().toString();
    }
}
