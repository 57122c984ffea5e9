package io.ringroute.slices.web;

import org.springframework.boot.autoconfigure.SpringBootApplication;

@SpringBootApplication
class Site {}
