#version 330 core

uniform sampler2D canvas;  // a copy of the pixel buffer, whose first row is the top row
uniform ivec2 top_left;  // window coordinates of the first texel, with the origin at the bottom left

out vec4 colour;

// Texels are fetched, not filtered, so that the screen shows exactly what the kernels wrote.
void main() {
  ivec2 pixel = ivec2(gl_FragCoord.xy);
  colour = vec4(texelFetch(canvas, ivec2(pixel.x - top_left.x, top_left.y - pixel.y), 0).rgb, 1.0);
}
